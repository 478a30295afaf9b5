import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { KubeClient } from "../../../kube/client.ts";
import { configMaps, namespaces, secrets, serviceAccounts } from "../../../kube/core.ts";
import { watchUntil } from "../../../kube/informer.ts";
import { serviceAccountAccess, writeKubeconfig } from "../../../kube/kubeconfig.ts";
import { applyManifests } from "../../../kube/manifests.ts";
import { controllerReference, resource } from "../../../kube/objects.ts";
import { listen, reservePort } from "../../../net/listen.ts";
import type { ApiRequest } from "../../services.ts";
import { ensureTools } from "../../tools/index.ts";
import { type ControlPlane, startControlPlane } from "./control-plane.ts";

const { env } = process;
const requests: ApiRequest[] = [];
const offered: number[] = [];
let plane: ControlPlane;

beforeAll(async () => {
  await using squatter = await listen(createServer());
  const pickPort = async () => {
    const offer = offered.length === 0 ? { port: squatter.port, [Symbol.dispose]: () => {} } : await reservePort();
    offered.push(offer.port);
    return offer;
  };
  plane = await startControlPlane({ env, pickPort, observe: (request) => requests.push(request) });
});
afterAll(() => plane?.[Symbol.asyncDispose]());

async function scratch(): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), "control-plane-test-"));
  onTestFinished(() => rm(dir, { recursive: true, force: true }));
  return dir;
}

async function clientAs(namespace: string, name: string): Promise<KubeClient> {
  await plane.kube.create(serviceAccounts, { metadata: { namespace, name } });
  const file = join(await scratch(), "kubeconfig");
  await writeKubeconfig(file, await serviceAccountAccess(plane.kube, { namespace, name }));
  return KubeClient.fromFile(file);
}

/** A directory with a script in place of one tool. */
async function replacing(tool: string, script: string): Promise<NodeJS.ProcessEnv> {
  const dir = await scratch();
  await writeFile(join(dir, tool), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { ...env, FUNC_CONFORMANCE_TOOLS_DIR: dir };
}

test("a port that is taken at the last moment is replaced", () => {
  expect(plane.kube.current.cluster?.server).toBe(`https://127.0.0.1:${offered[1]}`);
});

test("RBAC refuses a ServiceAccount, and only requests from outside the platform are observed", async () => {
  using subject = await clientAs("default", "subject");
  using platform = await clientAs("kube-system", "platform");
  const ref = { namespace: "default", name: "x" };
  await expect(platform.get(secrets, ref)).rejects.toMatchObject({ status: 403 });
  await expect(subject.patch(namespaces, { name: "default" }, {}, "status")).rejects.toMatchObject({ status: 403 });
  const watch = subject.watch(secrets, { resourceVersion: "", timeoutSeconds: 1 });
  await expect(watch.next()).rejects.toMatchObject({ status: 403 });
  await subject.request({ path: "/apis" });
  await plane.flush();

  const common = { source: "api", time: expect.any(Number), user: "system:serviceaccount:default:subject", group: "" };
  expect(requests).toEqual([
    { ...common, scope: "default", verb: "patch", resource: "namespaces/status", name: "default", status: 403 },
    { ...common, scope: "", verb: "watch", resource: "secrets", status: 403 },
    { ...common, scope: "", verb: "get", resource: "", status: 200 },
  ]);
});

test("foreground deletion works for a kind that was defined a moment ago", async ({ signal, skip }) => {
  if (plane.withoutControllerManager) skip(plane.withoutControllerManager);
  const { kube } = plane;
  const version = { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } };
  const spec = {
    group: "example.com",
    scope: "Namespaced",
    names: { kind: "Owner", plural: "owners" },
    versions: [version],
  };
  const type = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
  await applyManifests(kube, [{ ...type, metadata: { name: "owners.example.com" }, spec }], signal);
  const owners = resource("example.com/v1", "Owner", "owners");
  const ref = { namespace: "default", name: "a" };
  const owner = await kube.create(owners, { metadata: ref });
  await kube.create(configMaps, { metadata: { ...ref, ownerReferences: [controllerReference(owner)] } });

  await kube.delete(owners, ref, { propagationPolicy: "Foreground" });

  await watchUntil(kube, owners, ref, (found) => !found || undefined, signal);
  expect(await kube.find(configMaps, ref)).toBeUndefined();
});

test("a restart cuts watches, and keeps the address, the data and the tokens", async () => {
  using subject = await clientAs("default", "survivor");
  const ref = { namespace: "default", name: "kept" };
  await plane.kube.create(configMaps, { metadata: ref });
  const watch = plane.kube.watch(configMaps, {
    fieldSelector: "metadata.name=kept",
    resourceVersion: "",
    timeoutSeconds: 300,
  });
  await watch.next();
  const cut = expect(watch.next()).rejects.toThrow();

  await plane.restartApiServer();

  await cut;
  expect(await plane.kube.find(configMaps, ref)).toBeDefined();
  await expect(subject.get(configMaps, ref)).rejects.toMatchObject({ status: 403 });
  await plane.flush();
  expect(requests.at(-1)).toMatchObject({ user: "system:serviceaccount:default:survivor", name: "kept" });
});

test.each(["etcd", "kube-apiserver"])("an early exit of %s is reported in its own words", async (tool) => {
  const broken = await replacing(tool, "echo 'no space left' >&2; exit 7");
  await expect(startControlPlane({ env: broken })).rejects.toThrow(`${tool} exited with 7:\nno space left`);
});

test("a failed start leaves no etcd running", async () => {
  const dir = await scratch();
  const { etcd } = await ensureTools(["etcd"], { env });
  const broken = await replacing("kube-apiserver", "until [ -S etcd-client:0 ]; do :; done; exit 1");
  await writeFile(join(broken.FUNC_CONFORMANCE_TOOLS_DIR, "etcd"), `#!/bin/sh\n: >"pid-$$"; exec '${etcd}' "$@"`, {
    mode: 0o755,
  });
  await expect(startControlPlane({ env: broken, dir })).rejects.toThrow("kube-apiserver exited with 1");
  const pid = Number((await readdir(dir)).find((name) => name.startsWith("pid-"))?.slice(4));
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});

test("a later death resolves `failure`", async () => {
  const dir = await scratch();
  const { etcd } = await ensureTools(["etcd"], { env });
  const traced = await replacing("etcd", `: >"pid-$$"; exec '${etcd}' "$@"`);
  await using doomed = await startControlPlane({ env: traced, dir, controllerManager: false });
  process.kill(Number((await readdir(dir)).find((name) => name.startsWith("pid-"))?.slice(4)), "SIGKILL");
  expect((await doomed.failure).message).toMatch(/^etcd exited with 137/);
});
