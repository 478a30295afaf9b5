// What the scenarios cannot show: the operator with a script that stands for upstream's func, and its private files.
import { randomUUID } from "node:crypto";
import { mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { get } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import type { Environment } from "../../environments/environment.ts";
import { defaultCacheDir, startEnvironment } from "../../environments/index.ts";
import type { Observation } from "../../environments/services.ts";
import { KubeClient } from "../../kube/client.ts";
import { clusterRoleBindings, namespaces, roleBindings, roles, secrets } from "../../kube/core.ts";
import { watchUntil } from "../../kube/informer.ts";
import { serviceAccountAccess, writeKubeconfig } from "../../kube/kubeconfig.ts";
import { applyManifests } from "../../kube/manifests.ts";
import { conditionOf, type ObjectRef } from "../../kube/objects.ts";
import { pipelineRuns } from "../../kube/tekton.ts";
import { reservePort } from "../../net/listen.ts";
import { runOrThrow } from "../../process/group.ts";
import { type FunctionObject, functions } from "../api/function.ts";
import { installManifests } from "./install/manifests.ts";
import { runOperator } from "./manager/run.ts";
import { DEPLOY_BINDING, DEPLOY_ROLE, MANAGER, NAME_LABEL, SYSTEM_NAMESPACE } from "./names.ts";

const FUNC = `#!/bin/sh
echo "$*" >>"$0.calls"
case $1 in
  version) echo '{"version": "v0.50.1", "middlewareVersions": {"go": {"http": "v0.22.0"}}}' ;;
  help) printf '%s\\n' --remote --image-pull-secret '  -s, --source string' ;;
  deploy) until rm "$0.give-up-$4" 2>/dev/null; do sleep 0.2; done; echo "Error: haven't found any" >&2; exit 1 ;;
  delete) echo "Error: no remover handled $4 in $3" >&2; exit 1 ;;
  describe) if mkdir "$0.described"; then echo "Error: kubeconfig not found"; else echo "Error: no describe function for $6"; fi >&2; exit 1 ;;
esac
`;

const owned = new AsyncDisposableStack();
const stop = new AbortController();
const { signal } = stop;
/** The names of the objects that the operator has asked the API server for. */
const askedFor: (string | undefined)[] = [];
const observe = (seen: Observation) =>
  void (seen.source === "api" && seen.user.endsWith(MANAGER) && askedFor.push(seen.name));
let dir: string;
let environment: Environment;
let kube: KubeClient;
let metricsPort: number;

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "operator-test-"));
  owned.defer(() => rm(dir, { recursive: true, force: true }));
  await Promise.all(["env", "tmp"].map((name) => mkdir(join(dir, name))));
  const { env } = process;
  const start = { name: "test", dir: join(dir, "env"), cacheDir: defaultCacheDir(env), env, signal, observe };
  environment = owned.use(await startEnvironment("embedded", { ...start, progress: (_, step) => step() }));
  kube = owned.use(KubeClient.fromFile(environment.info.kubeconfig));
  const install = { image: "unused", namespace: SYSTEM_NAMESPACE, watchNamespaces: [], debug: false };
  const manifests = installManifests({ ...install, upstreamCli: true, secureMetrics: true });
  await applyManifests(
    kube,
    manifests.filter(({ kind }) => kind !== "Deployment"),
    signal,
  );

  const KUBECONFIG = join(dir, "kubeconfig");
  await writeKubeconfig(KUBECONFIG, await serviceAccountAccess(kube, { namespace: SYSTEM_NAMESPACE, name: MANAGER }));
  await writeFile(join(dir, "func"), FUNC, { mode: 0o755 });
  vi.stubEnv("TMPDIR", join(dir, "tmp"));
  metricsPort = owned.use(await reservePort()).port;
  const flags = {
    funcCliPath: dir,
    funcCliCheckInterval: 300_000,
    metricsBindAddress: { host: "127.0.0.1", port: metricsPort },
    metricsSecure: true,
    maxConcurrentReconciles: 4,
    maxConcurrentBuilds: 4,
    buildTimeout: 300_000,
    zapLogLevel: "silent",
  } as Parameters<typeof runOperator>[0]["flags"];
  const running = runOperator({ flags, env: { PATH: env.PATH, KUBECONFIG }, signal, abandon: () => process.exit(1) });
  owned.defer(() => {
    stop.abort();
    return running;
  });
});
afterAll(() => owned.disposeAsync());

const eventually = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 100_000, interval: 100 });
const calls = async (text: string) =>
  (await readFile(join(dir, "func.calls"), "utf8")).split("\n").filter((line) => line.includes(text));
const shows = (ref: ObjectRef, type: string, text: string) => {
  const fits = (fn: FunctionObject | undefined) => conditionOf(fn, type)?.message?.includes(text) || undefined;
  return watchUntil(kube, functions, ref, fits, signal);
};
const remove = async (ref: ObjectRef) => {
  await kube.delete(functions, ref);
  await watchUntil(kube, functions, ref, (fn) => !fn || undefined, signal);
};

async function newNamespace(): Promise<string> {
  return (await kube.create(namespaces, { metadata: { generateName: "test-" } })).metadata.name;
}

async function publish(funcYaml: string): Promise<string> {
  const { url, push } = await environment.git.createRepository({ name: randomUUID(), scope: "", public: true });
  const cwd = await mkdtemp(join(dir, "source-"));
  await writeFile(join(cwd, "func.yaml"), funcYaml);
  const login = push.account ? btoa(`${push.account.username}:${push.account.password}`) : "";
  const settings = ["user.name=t", "user.email=t@example.com", `http.extraHeader=Authorization: Basic ${login}`];
  for (const args of [
    ["init", "-b", "main"],
    ["add", "."],
    ["commit", "-m", "first"],
    ["push", push.url, "main"],
  ]) {
    await runOrThrow("git", [...settings.flatMap((s) => ["-c", s]), ...args], { cwd, env: { PATH: process.env.PATH } });
  }
  return url;
}

/** A Function with spec.source for a Go function that was last deployed from a workstation. */
async function goFunction(namespace: string, name: string, type = "kubernetes.io/dockerconfigjson") {
  const { host, prefix, account } = await environment.registry.createProject({ name: randomUUID(), scope: "" });
  const stringData = { ".dockerconfigjson": JSON.stringify({ auths: { [host]: account } }) };
  await kube.create(secrets, { metadata: { namespace, name }, type, stringData });
  const repositoryUrl = await publish(
    `name: ${name}\nruntime: go\nbuild: {builder: host, git: {url: "https://x.invalid/a"}}`,
  );
  const spec = { source: { repositoryUrl }, registry: { path: prefix, authSecretRef: { name } } };
  return { prefix, ref: (await kube.create(functions, { metadata: { namespace, name }, spec })).metadata };
}

test("a failed clone or an unreadable func.yaml leaves no directory", async () => {
  const namespace = await newNamespace();
  const url = await publish("name: [");
  for (const [name, branch, text] of [
    ["a", "nowhere", "Failed to clone"],
    ["b", "main", "not valid YAML"],
  ] as const) {
    const fn = await kube.create(functions, { metadata: { namespace, name }, spec: { repository: { url, branch } } });
    await shows(fn.metadata, "SourceReady", text);
    await remove(fn.metadata);
  }

  await eventually(async () => expect(await readdir(join(dir, "tmp"))).toEqual([]));
});

test("upstream's func gets the checkout, and a deploy Role that lasts until the last Function goes", async () => {
  const namespace = await newNamespace();
  const [first, second] = [await goFunction(namespace, "first"), await goFunction(namespace, "second")];
  await eventually(async () => expect(await calls(`deploy --remote --namespace ${namespace}`)).toHaveLength(2));

  expect((await calls(first.prefix))[0]?.replace(/\/\S+auth.json/, "FILE")).toBe(
    `deploy --remote --namespace ${namespace} --registry ${first.prefix} --builder s2i ` +
      "--registry-authfile FILE --image-pull-secret first --source= --revision= --source-dir=",
  );
  const { rules } = await kube.get(roles, { namespace, name: DEPLOY_ROLE });
  expect(rules?.flatMap(({ resources }) => resources)).toEqual(
    expect.arrayContaining(["configmaps", "serviceaccounts"]),
  );
  const owners = async () =>
    (await kube.find(roleBindings, { namespace, name: DEPLOY_BINDING }))?.metadata.ownerReferences?.map(
      ({ name }) => name,
    );
  expect((await owners())?.sort()).toEqual(["first", "second"]);

  await remove(first.ref);
  expect(await calls(`delete --namespace ${namespace}`)).toEqual([`delete --namespace ${namespace} first`]);
  expect(await owners()).toContain("second");
  await remove(second.ref);
});

test("a CLI that hangs on a deleted PipelineRun is ended", async () => {
  const namespace = await newNamespace();
  const { ref, prefix } = await goFunction(namespace, "hello");
  await eventually(async () => expect(await calls(prefix)).toHaveLength(1));
  const metadata = { namespace, generateName: "run-", labels: { [NAME_LABEL]: "hello" } };
  const steps = [{ name: "wait", image: environment.info.images.node, command: ["sleep", "600"] }];
  const run = await kube.create(pipelineRuns, {
    metadata,
    spec: { pipelineSpec: { tasks: [{ name: "a", taskSpec: { steps } }] } },
  });
  await watchUntil(kube, pipelineRuns, run.metadata, (now) => now?.status?.startTime, signal);

  await kube.delete(pipelineRuns, run.metadata);

  await shows(ref, "Deployed", `PipelineRun ${run.metadata.name} was deleted`);
  await remove(ref);
});

test("a PipelineRun that func gave up on is waited for, and its own result is reported", async () => {
  const namespace = await newNamespace();
  const { ref, prefix } = await goFunction(namespace, "hello");
  await eventually(async () => expect(await calls(prefix)).toHaveLength(1));
  const steps = [{ name: "wait", image: environment.info.images.node, command: ["sleep", "600"] }];
  const run = await kube.create(pipelineRuns, {
    metadata: { namespace, generateName: "run-", labels: { [NAME_LABEL]: "hello" } },
    spec: { pipelineSpec: { tasks: [{ name: "a", taskSpec: { steps } }] } },
  });

  await writeFile(join(dir, `func.give-up-${namespace}`), "");
  await eventually(async () => expect(askedFor).toContain(run.metadata.name));
  await kube.patch(pipelineRuns, run.metadata, { spec: { status: "Cancelled" } });

  await shows(ref, "Deployed", `PipelineRun ${run.metadata.name} failed: `);
  await remove(ref);
});

test("for another deployer, only func's own words mean that nothing is deployed", async () => {
  const url = await publish("name: raw\nruntime: go\ndeployer: future");
  const metadata = { namespace: await newNamespace(), name: "raw" };
  await kube.create(functions, { metadata, spec: { repository: { url } } });

  await shows(metadata, "Deployed", "Function not deployed yet");

  expect((await calls("describe")).length).toBeGreaterThan(1);
});

test("somebody else's Secret is never overwritten by a derived one", async () => {
  const namespace = await newNamespace();
  const theirs = await kube.create(secrets, {
    metadata: { namespace, name: "hello-func-pull" },
    stringData: { a: "b" },
  });

  const { ref } = await goFunction(namespace, "hello", "Opaque");

  await shows(ref, "RegistryReady", "Secret hello-func-pull is not the operator's");
  expect(await kube.get(secrets, theirs.metadata)).toEqual(theirs);
});

test("secure metrics answer only those who may read them", async () => {
  const account = { namespace: SYSTEM_NAMESPACE, name: MANAGER };
  const { token } = (await serviceAccountAccess(kube, account)).user as { token: string };
  const statusFor = (bearer: string) =>
    new Promise((resolve, reject) => {
      const options = { rejectUnauthorized: false, agent: false, headers: { authorization: `Bearer ${bearer}` } };
      get(`https://127.0.0.1:${metricsPort}/metrics`, options, (got) => resolve(got.resume().statusCode)).on(
        "error",
        reject,
      );
    });
  expect([await statusFor("nonsense"), await statusFor(token)]).toEqual([401, 403]);

  await kube.create(clusterRoleBindings, {
    metadata: { name: "reader" },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "func-operator-metrics-reader" },
    subjects: [{ kind: "ServiceAccount", ...account }],
  });

  await eventually(async () => expect(await statusFor(token)).toBe(200));
});
