import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { KubeClient } from "../../kube/client.ts";
import { namespaces } from "../../kube/core.ts";
import { reservePort } from "../../net/listen.ts";
import { messageOf } from "../../util/errors.ts";
import { type Environment, OWNER_LABEL } from "../environment.ts";
import { defaultCacheDir, startEnvironment } from "../index.ts";

// The embedded environment plays the user's cluster and registry.

let root: string;
let cluster: Environment;

async function start(kind: "embedded" | "existing", settings: Record<string, string>): Promise<Environment> {
  const named = Object.entries(settings).map(([name, value]) => [`FUNC_CONFORMANCE_${name}`, value]);
  const env = { ...process.env, DOCKER_CONFIG: root, ...Object.fromEntries(named) };
  const options = { name: kind, dir: await mkdtemp(join(root, "env-")), cacheDir: defaultCacheDir(env), env };
  return startEnvironment(kind, {
    ...options,
    signal: new AbortController().signal,
    progress: (_title, step) => step(),
    observe: () => {},
  });
}

function existing(settings: Record<string, string> = {}): Promise<Environment> {
  const { info, system } = cluster;
  return start("existing", {
    CONTEXT: "func-conformance",
    KUBECONFIG: info.kubeconfig,
    REGISTRY: system.prefix,
    REGISTRY_USERNAME: system.account.username,
    REGISTRY_PASSWORD: system.account.password,
    BASE_IMAGE: info.images.node,
    TOOLS_IMAGE: info.images.tools,
    ...settings,
  });
}

beforeAll(async () => {
  root = await mkdtemp(join(tmpdir(), "preflight-test-"));
  cluster = await start("embedded", {});
});
afterAll(async () => {
  await cluster?.[Symbol.asyncDispose]();
  await rm(root, { recursive: true, force: true });
});

test("a working cluster passes, and keeps no namespace", async () => {
  await using environment = await existing();
  expect(environment.info.features).toContain("env:git-gateway");
  expect(environment.info.features).not.toContain("env:cluster-admin");
  expect(environment.info.features).toContain("env:direct-url");
  expect(environment.info.images.node).toContain(`${cluster.system.prefix}/system/node:base-`);
  using kube = KubeClient.fromFile(cluster.info.kubeconfig);
  const left = await kube.list(namespaces, { labelSelector: OWNER_LABEL });
  expect(left.filter(({ metadata }) => !metadata.deletionTimestamp)).toEqual([]);
});

test("a wrong password is this machine's failure", async () => {
  expect(await existing({ REGISTRY_PASSWORD: "wrong" }).catch(messageOf)).toMatch(/^cannot copy .*not authorized/);
});

test("a git server that pods cannot reach is the build pod's failure", async () => {
  using closed = await reservePort();
  const url = `http://127.0.0.1:${closed.port}/`;
  const failure = existing({ GIT_URL: url, GIT_USERNAME: "me", GIT_PASSWORD: "secret" });
  await expect(failure).rejects.toThrow(new RegExp(`^Preflight: a build pod .*cannot reach ${url}: ECONNREFUSED`));
});

test("an ingress that leads nowhere is named", async () => {
  using closed = await reservePort();
  const ingress = `127.0.0.1:${closed.port}`;
  await expect(existing({ INGRESS: ingress })).rejects.toThrow(new RegExp(`cannot call http.* through ${ingress}`));
});
