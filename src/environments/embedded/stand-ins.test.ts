import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { KubeClient, pathOf } from "../../kube/client.ts";
import { namespaces, pods, serviceAccounts } from "../../kube/core.ts";
import { watchUntil } from "../../kube/informer.ts";
import { httpScaledObjects } from "../../kube/keda.ts";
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

let earlier = 0;
beforeEach(() => {
  earlier = observed.length;
});

/** Those of this test, each once. */
function refusals(): string[] {
  const found = observed.slice(earlier).filter((entry) => entry.source === "refusal");
  return [...new Set(found.map(({ scope, standIn, what }) => `${scope}: ${standIn}: ${what}`))];
}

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
  expect(refusals()).toEqual(["default: the kubelet: the program no-such-builder"]);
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
  await writeFile(file, '#!/bin/sh\ncase $0 in */greet) echo "I am greet";; esac\n');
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

test("an image that no cluster could pull fails, and is no refusal", async () => {
  expect(await runStep("remote", { image: "registry.invalid/buildah:1", script: "true" })).toMatchObject({
    reason: "TaskRunImagePullFailed",
    message: expect.stringContaining("lookup registry.invalid: no such host"),
  });
  expect(refusals()).toEqual([]);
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
  expect(refusals()).toEqual(['default: Tekton: "finally"']);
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
    expect(refusals()).toEqual([`default: Tekton: ${named}`]);
  },
);

const BUILDAH = "quay.io/buildah/stable";
const S2I = `mkdir /tmp/context; cd /tmp/context; echo '{"dependencies":{"left-pad":"1.3.0"}}' > package.json
printf 'FROM registry.access.redhat.com/ubi8/nodejs-20-minimal\\nCOPY . /tmp/src\\nRUN /usr/libexec/s2i/assemble' > Dockerfile
buildah bud .`;

test.each<[string, Step, string[]]>([
  ["command", { image: BUILDAH, script: "buildah mount" }, ['the builder: the command "buildah mount"']],
  [
    "inner-program",
    { image: BUILDAH, script: S2I },
    ["the builder: the dependency left-pad@1.3.0: it installs offline, and ships no version of it"],
  ],
  [
    "absent-program",
    { image: BUILDAH, script: "no-such-tool" },
    [`the image ${BUILDAH}: a program that this machine lacks`],
  ],
  [
    "limits",
    { script: "true", env: [{ name: "CPU", valueFrom: { resourceFieldRef: { resource: "limits.cpu" } } }] },
    ["the kubelet: a Pod's spec.containers.env.valueFrom.resourceFieldRef"],
  ],
  ["own-program", { command: ["/tmp/absent"] }, []],
  ["own-words", { script: "echo 'the stand-in for buildah does not support this; use --env kind'; exit 1" }, []],
])("the failed step %s is known as a refusal only if a stand-in refused", async (name, step, wanted) => {
  expect(await runStep(name, step)).toMatchObject({ status: "False" });
  expect(refusals()).toEqual(wanted.map((refusal) => `default: ${refusal}`));
});

test("a refusal in a container that goes on running is observed by the next flush", async () => {
  const containers = [{ name: "main", image: BUILDAH, command: ["sh", "-c", "buildah rm; echo over; exec sleep 600"] }];
  const pod = await kube.create(pods, { metadata: { name: "lasting", namespace: "default" }, spec: { containers } });
  const isOver = () => observed.some((entry) => entry.source === "container" && entry.text.endsWith("over\n"));
  await expect.poll(isOver, { timeout: 60_000 }).toBe(true);

  await environment.flush();

  expect(refusals()).toEqual(['default: the builder: the command "buildah rm"']);
  await kube.delete(pods, pod.metadata);
});

test("Knative, KEDA and the registry tell of their refusals in the namespace concerned", async () => {
  const metadata = { name: "beyond", namespace: "kube-public" };
  const containers = [{ image: "a" }, { image: "b" }];
  const service = kube.create(knativeServices, { metadata, spec: { template: { spec: { containers } } } });
  await expect(service).rejects.toThrow("--env kind");

  const spec = { hosts: ["*.beyond"], scaleTargetRef: { name: "beyond", service: "beyond", port: 80 } };
  const scaled = await kube.create(httpScaledObjects, { metadata, spec });
  await until(httpScaledObjects, scaled, (found) => found?.status);

  const { host, unrecorded } = await environment.registry.createProject({ name: "beyond", scope: "kube-public" });
  const authorization = `Basic ${btoa(`${unrecorded.username}:${unrecorded.password}`)}`;
  const blob = `http://${host}/v2/beyond/a/blobs/uploads/?digest=sha512:${"0".repeat(128)}`;
  expect((await fetch(blob, { method: "POST", headers: { authorization } })).status).toBe(405);

  expect(refusals()).toEqual([
    "kube-public: Knative Serving: more than one container in a Revision",
    "kube-public: KEDA: a wildcard for hosts",
    "kube-public: the registry: digests other than SHA-256",
  ]);
});
