// The built func-ref, called as upstream's operator calls it.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { FUNC_YAML, openWorkbench, type Workbench, writeFiles } from "../../../test/support/reference.ts";
import { deployments, secrets, serviceAccounts } from "../../kube/core.ts";
import { watchUntil } from "../../kube/informer.ts";
import { knativeServices } from "../../kube/knative.ts";
import { pipelineRuns } from "../../kube/tekton.ts";
import { functions } from "../api/function.ts";

const UPSTREAM = { FUNC_REF_AS_UPSTREAM: "true" };
const FILES = {
  "func.yaml": FUNC_YAML,
  "package.json": JSON.stringify({ dependencies: { "faas-js-runtime": "2.4.0" } }),
  "index.js": 'exports.handle = () => require("faas-js-runtime/package.json").version;',
};

let bench: Workbench;
beforeAll(async () => {
  bench = await openWorkbench(process.env);
});
afterAll(() => bench?.[Symbol.asyncDispose]());

test.concurrent("a remote deploy creates no Function, and labels pinned middleware as the latest", async () => {
  const { namespace, func, publish } = await bench.desk(FILES);
  await publish();

  await func(`deploy --remote --namespace ${namespace}`, UPSTREAM);

  expect(await bench.kube.list(functions, { namespace })).toEqual([]);
  expect(JSON.parse(await func(`describe -n ${namespace} -o json hello`, UPSTREAM)).middleware.version).toBe("3.0.2");
  expect(await func("invoke")).toBe("2.4.0");
});

test.concurrent("without the variable, an operator's rebuild leaves its Function alone", async () => {
  const { cwd, namespace, func, git, publish } = await bench.desk(FILES);
  const { url } = await publish();
  await git("clone", "--depth=1", url, join(cwd, "..", "clone"));
  const created = await bench.kube.create(functions, {
    metadata: { namespace, name: "hello" },
    spec: { repository: { url } },
  });
  const middleware = { pendingRebuild: true, autoUpdate: { enabled: true, source: "operator" } };
  const status = { name: "hello", middleware, git: { observedCommit: (await git("rev-parse", "HEAD")).trim() } };
  const announced = await bench.kube.replace(functions, { ...created, status }, "status");

  await func(`deploy --remote --namespace ${namespace} -p ../clone`);

  expect(await bench.kube.get(functions, created.metadata)).toEqual(announced);
});

test.concurrent("describe reads no private image, and names the newest revision although it does not serve", async ({
  signal,
}) => {
  const { kube } = bench;
  const { namespace, authFile, func } = await bench.desk(FILES, { private: true });
  const ref = { namespace, name: "hello" };
  const stringData = { ".dockerconfigjson": await readFile(authFile, "utf8") };
  await kube.create(secrets, {
    metadata: { namespace, name: "pull" },
    type: "kubernetes.io/dockerconfigjson",
    stringData,
  });
  await kube.create(serviceAccounts, { metadata: { namespace, name: "puller" }, imagePullSecrets: [{ name: "pull" }] });
  await func(`deploy -n ${namespace} --service-account puller`);
  const describe = async (env = {}) => JSON.parse(await func(`describe -n ${namespace} -o json hello`, env));
  const serving = await describe();
  expect(serving.middleware).toEqual({ version: "3.0.2" });
  expect(await describe(UPSTREAM)).toEqual({ ...serving, middleware: { version: "" } });

  const containers = [{ image: bench.environment.info.images.node, command: ["sleep", "600"] }];
  await kube.patch(knativeServices, ref, { spec: { template: { spec: { containers } } } });
  await watchUntil(kube, deployments, { namespace, name: "hello-00002-deployment" }, (found) => found, signal);
  await watchUntil(
    kube,
    knativeServices,
    ref,
    (found) => found?.status?.latestCreatedRevisionName === "hello-00002" || undefined,
    signal,
  );

  expect((await describe()).image).toBe(serving.image);
  expect((await describe(UPSTREAM)).image).toContain(containers[0]?.image.replace(/(:[^/]*|@.*)$/, ""));
});

test.concurrent.each([
  ["the host builder", "build: {builder: host}", "", 'the "host" builder is not supported for remote deployments'],
  ["a saved digest", `image: r.invalid/a@sha256:${"0".repeat(64)}`, "", "image with digest"],
  ["no registry", "deploy: {image: r.invalid/a}", "", "registry required"],
  ["a flag of func-ref's", "", " --insecure-registry", "unknown flag: --insecure-registry"],
  [
    "a variable of the caller's",
    'registry: r.invalid/a\nrun: {envs: [{name: A, value: "{{ env:HOME }}"}]}',
    "",
    "HOME, which is not set",
  ],
])("a remote deploy with %s is refused", async (_, saved, flags, message) => {
  const { namespace, run } = await bench.desk({ ...FILES, "func.yaml": FUNC_YAML + saved });
  const { code, stderr } = await run(`deploy --remote --namespace ${namespace}${flags}`, {
    ...UPSTREAM,
    FUNC_REGISTRY: "",
  });
  expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
});

test.concurrent("a login that is not in auth ends at the prompt, with no cause and no build", async () => {
  const { cwd, namespace, project, run } = await bench.desk(FILES);
  await writeFiles(cwd, { "../plain.json": JSON.stringify({ auths: { [project.host]: project.account } }) });

  const result = await run(`deploy --remote --namespace ${namespace} --registry-authfile ../plain.json`, UPSTREAM);

  expect(result).toMatchObject({ code: 1, stdout: expect.stringMatching(/Username: $/), stderr: "Error: EOF\n" });
  expect(await bench.kube.list(pipelineRuns, { namespace })).toEqual([]);
});
