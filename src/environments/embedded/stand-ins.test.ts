import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { KubeClient, pathOf } from "../../kube/client.ts";
import { namespaces, pods, serviceAccounts } from "../../kube/core.ts";
import { watchUntil } from "../../kube/informer.ts";
import { type KnativeService, knativeServices } from "../../kube/knative.ts";
import { conditionOf, type KubeObject, type Resource } from "../../kube/objects.ts";
import { pipelineRuns, type Step, taskRuns } from "../../kube/tekton.ts";
import { pushImage } from "../../oci/images.ts";
import { layerFromFiles } from "../../oci/layers.ts";
import { startProcess } from "../../process/group.ts";
import type { Environment } from "../environment.ts";
import type { Observation } from "../services.ts";
import { projectClient } from "../system-project.ts";
import { defaultCacheDir } from "../tools/index.ts";
import { start } from "./embedded.ts";

// What the stand-ins share with the real platform is in suites/platform. This is what only they do.
const signal = new AbortController().signal;
const observed: Observation[] = [];
let dir: string;
let environment: Environment;
let kube: KubeClient;

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "stand-ins-"));
  environment = await start({
    ...{ name: "test", dir, signal, env: process.env, cacheDir: defaultCacheDir(process.env) },
    progress: (_title, step) => step(),
    observe: (observation) => observed.push(observation),
  });
  kube = KubeClient.fromFile(environment.info.kubeconfig);
});

afterAll(async () => {
  kube?.[Symbol.dispose]();
  await environment?.[Symbol.asyncDispose]();
  await rm(dir, { recursive: true, force: true });
  expect(observed.filter((entry) => entry.source === "container" && entry.container === "stand-ins")).toEqual([]);
});

function until<T extends KubeObject>(resource: Resource<T>, object: KubeObject, holds: (found?: T) => unknown) {
  const decide = (found: T | undefined) => (holds(found) ? { found: found as T } : undefined);
  return watchUntil(kube, resource, object.metadata, decide, signal).then(({ found }) => found);
}

async function runStep(name: string, step: Step) {
  const taskSpec = { steps: [{ name: "main", image: environment.info.images.node, ...step }] };
  const run = await kube.create(taskRuns, { metadata: { name, namespace: "default" }, spec: { taskSpec } });
  return conditionOf(await until(taskRuns, run, (found) => found?.status?.completionTime), "Succeeded");
}

async function serve(namespace: string, name: string): Promise<KnativeService> {
  const image = `${environment.system.prefix}/${name}:1`;
  const library = `module.exports = (handle) => require("node:http").createServer(handle).listen({ port: 8080, host: "::" });`;
  const main = `const server = require("library")((request, response) => {
    if (request.url === "/exit") process.exit(1);
    response.end(JSON.stringify({ pid: process.pid, address: server.address().address }));
  });`;
  using client = projectClient(environment.system, signal);
  await pushImage(client, image, {
    layers: [
      await layerFromFiles({ "opt/node_modules/library/index.js": library }),
      await layerFromFiles({ "opt/app/main.js": main }),
    ],
    config: { Entrypoint: ["/usr/local/bin/node", "/opt/app/main.js"] },
  });
  const service = await kube.create(knativeServices, {
    metadata: { name, namespace },
    spec: { template: { spec: { containers: [{ image }] } } },
  });
  return until(knativeServices, service, (found) => conditionOf(found, "Ready")?.status === "True");
}

async function ask(service: KnativeService): Promise<{ pid: number; address: string }> {
  return (await fetch(service.status?.url ?? "")).json() as never;
}

test("a server that asks for every interface listens on loopback, and finds a module in another layer", async () => {
  expect(await ask(await serve("default", "loopback"))).toMatchObject({ address: "127.0.0.1" });
});

test("a container that exits is started again behind the same URL", async () => {
  const service = await serve("default", "restart");
  const before = await ask(service);
  const [pod] = await kube.list(pods, { namespace: "default", labelSelector: "serving.knative.dev/service=restart" });

  expect((await fetch(`${service.status?.url}/exit`)).status).toBe(502);

  await until(pods, pod as KubeObject, (found) => found?.status?.containerStatuses?.[0]?.restartCount === 1);
  expect((await ask(service)).pid).not.toBe(before.pid);
});

test("processes end when their namespace starts to terminate", async () => {
  const namespace = await kube.create(namespaces, { metadata: { name: "short-lived" } });
  await kube.apply(serviceAccounts, { metadata: { name: "default", namespace: "short-lived" } }, "test");
  const { pid } = await ask(await serve("short-lived", "doomed"));
  const [pod] = await kube.list(pods, { namespace: "short-lived" });

  await kube.delete(namespaces, namespace.metadata);

  await until(pods, pod as KubeObject, (found) => !found);
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});

test("a step's KUBECONFIG is its ServiceAccount's, and its output is observed and served", async () => {
  const script = `#!/usr/bin/env node
    const { token } = JSON.parse(require("node:fs").readFileSync(process.env.KUBECONFIG)).users[0].user;
    console.log("first\\n" + JSON.parse(Buffer.from(token.split(".")[1], "base64url")).sub);`;
  expect(await runStep("identity", { script })).toMatchObject({ status: "True" });

  const path = pathOf(pods, { namespace: "default", name: "identity-pod" }, "log");
  expect(await kube.requestText({ path, query: { tailLines: 1 } })).toBe("system:serviceaccount:default:default\n");
  expect(observed).toContainEqual(expect.objectContaining({ scope: "default", container: "identity-pod/step-main" }));
});

test("a followed log goes on until the container ends", async () => {
  const code = `process.on("SIGTERM", () => { console.log("after"); process.exit(0); });
    console.log("before", process.pid); setInterval(() => {}, 1000);`;
  const containers = [{ name: "main", image: environment.info.images.node, command: ["node", "-e", code] }];
  const metadata = { name: "followed", namespace: "default" };
  const pod = await kube.create(pods, { metadata, spec: { containers, restartPolicy: "Never" } });
  await until(pods, pod, (found) => found?.status?.phase === "Running");

  const logs = startProcess("kubectl", ["logs", "--follow", "followed"], {
    env: { KUBECONFIG: environment.info.kubeconfig, HOME: dir, PATH: environment.info.toolDirs.join(":") },
    onOutput: (text) => /^before (\d+)/.test(text) && process.kill(Number(text.split(" ")[1])),
  });

  expect(await logs.exited).toEqual({ code: 0 });
  expect(logs.tail()).toMatch(/^before \d+\nafter\n$/);
});

test("a command that the machine lacks fails with a message that says so", async () => {
  expect((await runStep("absent", { command: ["no-such-builder"] }))?.message).toMatch(
    /exec: "no-such-builder": executable file not found in the image or on the machine's PATH.*--env kind/,
  );
});

test("a Pod whose image is slow to arrive does not say that it lacks a volume", async () => {
  const project = await environment.registry.createProject({ name: "slow", scope: "default", anonymousPull: true });
  await environment.registry.setFaults("slow", [{ effect: { kind: "hold" } }]);
  const containers = [{ name: "main", image: `${project.prefix}/held:1` }];
  const pod = await kube.create(pods, { metadata: { name: "pulling", namespace: "default" }, spec: { containers } });

  const found = await until(pods, pod, (found) => found?.status?.containerStatuses);

  expect(conditionOf(found, "PodReadyToStartContainers")?.status).toBe("True");
  expect(found.status?.containerStatuses?.[0]?.state).toEqual({ waiting: { reason: "ContainerCreating" } });
  await kube.delete(pods, pod.metadata);
});

test("a provided program runs under each of its names, as it was when it was provided, until it is withdrawn", async () => {
  const file = join(dir, "program");
  const step = { image: "registry.invalid/tools:any", command: ["greet"] };
  await writeFile(file, '#!/bin/sh\necho "I am $(basename "$0")"\n');
  await environment.provideProgram?.({ file, names: ["tool", "greet"], repositories: ["registry.invalid/tools"] });
  await writeFile(file, "#!/bin/sh\nexit 1\n");

  expect(await runStep("provided", step)).toMatchObject({ status: "True" });
  expect(observed).toContainEqual(
    expect.objectContaining({ container: "provided-pod/step-main", text: "I am greet\n" }),
  );

  await environment.provideProgram?.(undefined);
  expect(await runStep("withdrawn", step)).toMatchObject({ reason: "TaskRunImagePullFailed" });
  expect((await readdir(join(dir, "node", "layers"))).filter((name) => name.startsWith("program-"))).toEqual([]);
});

test("an image from another machine is not fetched", async () => {
  expect(await runStep("remote", { image: "registry.invalid/buildah:1", script: "true" })).toMatchObject({
    reason: "TaskRunImagePullFailed",
    message: expect.stringContaining("pulls only from this machine, not from registry.invalid"),
  });
});

test("a Tekton feature that is not stood in for fails the run instead of being ignored", async () => {
  const task = { name: "main", taskSpec: { steps: [{ image: environment.info.images.node, script: "true" }] } };
  const pipelineSpec = { tasks: [task], finally: [{ ...task, name: "last" }] };
  const run = await kube.create(pipelineRuns, {
    metadata: { name: "last", namespace: "default" },
    spec: { pipelineSpec },
  });

  expect(
    conditionOf(await until(pipelineRuns, run, (found) => found?.status?.completionTime), "Succeeded"),
  ).toMatchObject({
    reason: "UnsupportedByStandIn",
    message: expect.stringContaining('"finally"'),
  });
});

test.each([
  ["git", 'the resolver "git"'],
  ["bundles", 'the StepAction "git-clone" of the bundle "registry.invalid/actions:1"'],
])(
  "a StepAction from the %s resolver that is not the catalogue's git-clone is refused by name",
  async (resolver, named) => {
    const values = { bundle: "registry.invalid/actions:1", kind: "StepAction", name: "git-clone" };
    const ref = { resolver, params: Object.entries(values).map(([name, value]) => ({ name, value })) };

    expect(await runStep(resolver, { image: undefined, ref })).toMatchObject({
      reason: "UnsupportedByStandIn",
      message: expect.stringContaining(named),
    });
  },
);
