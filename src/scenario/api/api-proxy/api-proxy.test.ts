import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { fakeSession } from "../../../../test/support/session.ts";
import { type ControlPlane, startControlPlane } from "../../../environments/embedded/control-plane/control-plane.ts";
import { KubeClient } from "../../../kube/client.ts";
import { configMaps, namespaces } from "../../../kube/core.ts";
import { Informer } from "../../../kube/informer.ts";
import { writeKubeconfig } from "../../../kube/kubeconfig.ts";
import { runOrThrow, startProcess } from "../../../process/group.ts";
import { Cluster } from "../cluster.ts";
import { startApiProxy } from "./api-proxy.ts";
import { describeCall } from "./calls.ts";

let plane: ControlPlane;
let dir: string;
let count = 0;

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "api-proxy-"));
  plane = await startControlPlane({ env: process.env, controllerManager: false });
});
afterAll(async () => {
  await plane?.[Symbol.asyncDispose]();
  await rm(dir, { recursive: true, force: true });
});

const until = (condition: () => unknown) => vi.waitUntil(condition, 60_000);

async function proxied() {
  const namespace = `proxied-${++count}`;
  await plane.kube.create(namespaces, { metadata: { name: namespace } });
  const direct = { server: "", namespace, user: { token: `${plane.kube.current.user?.token}` } };
  const proxy = await startApiProxy(plane.kube);
  onTestFinished(async () => proxy[Symbol.asyncDispose]());
  const kubeconfig = join(dir, namespace);
  await writeKubeconfig(kubeconfig, proxy.access(direct));
  const kube = KubeClient.fromFile(kubeconfig);
  const create = (client: KubeClient, name: string) => client.create(configMaps, { metadata: { namespace, name } });
  const stored = async () => (await plane.kube.list(configMaps, { namespace })).map(({ metadata }) => metadata.name);
  return { proxy, kube, namespace, create, stored, env: { KUBECONFIG: kubeconfig, HOME: dir } };
}

test.each([
  ["GET", "/apis", { verb: "get", resource: "" }],
  ["GET", "/api/v1/namespaces/a", { verb: "get", resource: "namespaces", name: "a" }],
  ["GET", "/api/v1/secrets?watch=true", { verb: "watch", resource: "secrets" }],
  ["PUT", "/apis/g/v1/namespaces/a/functions/f/status", { resource: "functions/status", namespace: "a", write: true }],
  ["PUT", "/apis/coordination.k8s.io/v1/namespaces/a/leases/l", { verb: "update", write: false }],
  ["POST", "/api/v1/namespaces/a/secrets?dryRun=All", { verb: "create", write: false }],
])("%s %s is described", (method, path, expected) => {
  expect(describeCall(method, new URL(path, "https://api"))).toMatchObject(expected);
});

test("kubectl writes, deletes and watches through it, and sees an injected error", async () => {
  const { proxy, env } = await proxied();
  const kubectl = (...args: string[]) => runOrThrow(plane.kubectl, args, { env });
  await using watcher = startProcess(plane.kubectl, ["get", "configmaps", "--watch"], { env });
  await kubectl("create", "configmap", "by-kubectl");
  await until(() => watcher.tail().includes("by-kubectl"));
  await kubectl("delete", "configmap", "by-kubectl");
  expect(proxy.writes).toMatchObject([
    { verb: "create", status: 201 },
    { verb: "delete", name: "by-kubectl" },
  ]);

  proxy.inject({ when: ({ write }) => write, status: 409 });
  await expect(kubectl("create", "configmap", "refused")).rejects.toThrow("Conflict (injected");
  await until(() => proxy.calls.some(({ verb, name, status }) => verb === "watch" && !name && status === 200));
  proxy.suspendWatches();
  await watcher.exited;
});

test("a write that is picked is stored as it was rewritten, and no other", async () => {
  const { proxy, kube, create, stored } = await proxied();
  let picked = false;
  proxy.rewrite(
    () => picked,
    () => ({ metadata: { name: "a-longer-name" }, data: { text: "é" } }),
  );
  await create(kube, "first");
  picked = true;
  await create(kube, "second");
  expect(await stored()).toEqual(["a-longer-name", "first"]);
});

test("a write is trapped after it is carried out and before it is answered", async () => {
  const { proxy, kube, create, stored } = await proxied();
  let during: unknown;
  proxy.afterWrite(
    () => proxy.writes.length === 2,
    async () => {
      during = await create(kube, "during").catch(() => "blocked");
    },
  );

  await create(kube, "first");
  await expect(create(kube, "first")).rejects.toMatchObject({ status: 409 });
  await expect(create(kube, "second")).rejects.toThrow("cannot reach");
  await create(kube, "third");
  expect(during).toBe("blocked");
  expect(await stored()).toEqual(["first", "second", "third"]);
});

test("a call says how long its client waited, also in vain", async () => {
  const { proxy, kube, create, env } = await proxied();
  await create(kube, "answered");
  expect(proxy.calls[0]?.waitedMs).toBeGreaterThanOrEqual(0);

  proxy.suspendWatches();
  await using lister = startProcess(plane.kubectl, ["get", "configmaps"], { env });
  const list = () => proxy.calls.find(({ verb }) => verb === "list");
  await until(list);
  expect(list()?.waitedMs).toBeUndefined();
  lister.kill("SIGKILL");
  await until(() => list()?.waitedMs !== undefined);
  expect(list()?.status).toBe(0);
});

test("an injected error hides a write that is applied, and prevents one that is not", async () => {
  const { proxy, kube, create, stored } = await proxied();
  for (const applied of [true, false]) {
    proxy.inject({ when: () => true, status: 500, applied });
    await expect(create(kube, `applied-${applied}`)).rejects.toMatchObject({ status: 500, reason: "InternalError" });
  }
  expect(await stored()).toEqual(["applied-true"]);
});

test.each(["status", "event"] as const)("a 410 as %s lasts until the client lists again", async (form) => {
  const { proxy, kube, namespace, create } = await proxied();
  await create(kube, "doomed");
  await using informer = new Informer(kube, configMaps, { namespace });
  await until(() => proxy.calls.at(-1)?.verb === "watch" && proxy.calls.at(-1)?.status);

  proxy.suspendWatches();
  await plane.kube.delete(configMaps, { namespace, name: "doomed" });
  proxy.resumeWatches(form);

  await until(() => informer.list().length === 0 && proxy.calls[5]?.status);
  const answers = proxy.calls.slice(1, 6).map(({ verb, status }) => `${verb} ${status}`);
  expect(answers).toEqual(["list 200", "watch 200", "watch 410", "list 200", "watch 200"]);
});

test("a stalled watch neither delivers nor ends, so only the client's own deadline finds it", async () => {
  const { proxy, kube, namespace, create } = await proxied();
  const errors: unknown[] = [];
  await using informer = new Informer(kube, configMaps, { namespace, watchSeconds: 2, onError: (e) => errors.push(e) });
  await until(() => proxy.stallWatches());
  await create(plane.kube, "late");

  await until(() => informer.list().length);
  expect(errors).toHaveLength(1);
});

test("a client waits out throttling", async () => {
  const { proxy, kube, create } = await proxied();
  proxy.inject({ when: () => proxy.calls.length === 1, status: 429 });
  await create(kube, "patient");
  expect(proxy.calls.map(({ status }) => status)).toEqual([429, 201]);
});

test.each(["inject", "rewrite", "narrowListsTo", "suspendWatches", "resumeWatches", "stallWatches"])(
  "a rest that was seen before %s no longer counts",
  async (change) => {
    await using owned = new AsyncDisposableStack();
    const session = { ...fakeSession(), kube: plane.kube, owned };
    const proxy = await new Cluster(session).proxy();
    session.activity.last.rest = Date.now();
    expect(session.activity.isStillAtRest()).toBe(true);

    proxy[change]();

    expect(session.activity.isStillAtRest()).toBe(false);
  },
);
