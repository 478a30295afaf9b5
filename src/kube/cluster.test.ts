import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { type ControlPlane, startControlPlane } from "../environments/embedded/control-plane/control-plane.ts";
import { KubeClient } from "./client.ts";
import { configMaps, namespaces } from "./core.ts";
import { Informer, watchUntil } from "./informer.ts";
import { applyManifests, parseManifests } from "./manifests.ts";
import { resource } from "./objects.ts";
import { ApiError } from "./transport.ts";

let plane: ControlPlane;
let kube: KubeClient;

beforeAll(async () => {
  plane = await startControlPlane({ env: process.env, controllerManager: false });
  kube = plane.kube;
});
afterAll(() => plane?.[Symbol.asyncDispose]());

async function newNamespace(): Promise<string> {
  return (await kube.create(namespaces, { metadata: { generateName: "test-" } })).metadata.name;
}

describe("the client", () => {
  test("writes, patches and deletes, and reports a conflict", async () => {
    const ref = { namespace: await newNamespace(), name: "a" };
    const created = await kube.create(configMaps, { metadata: ref, data: { keep: "é", drop: "2" } });
    expect((await kube.patch(configMaps, ref, { data: { drop: null } })).data).toEqual({ keep: "é" });
    await expect(kube.replace(configMaps, created)).rejects.toMatchObject({ status: 409, reason: "Conflict" });
    await expect(kube.delete(configMaps, ref, { preconditions: { uid: "other" } })).rejects.toMatchObject({
      status: 409,
    });
    expect([await kube.delete(configMaps, ref), await kube.delete(configMaps, ref)]).toEqual([true, false]);
    expect(await kube.find(configMaps, ref)).toBeUndefined();
  });

  test("lists past the first page, and types the items", async () => {
    const namespace = await newNamespace();
    for (let index = 0; index < 510; index += 10) {
      const names = Array.from({ length: 10 }, (_, offset) => `c${index + offset}`);
      await Promise.all(names.map((name) => kube.create(configMaps, { metadata: { namespace, name } })));
    }
    const items = await kube.list(configMaps, { namespace });
    expect(new Set(items.map(({ metadata }) => metadata.name)).size).toBe(510);
    expect(items.at(-1)).toMatchObject({ apiVersion: "v1", kind: "ConfigMap" });
  });
});

describe("the informer", () => {
  test("after an expired watch, reports what was deleted, replaced, changed and added in the gap", async () => {
    const namespace = await newNamespace();
    const create = (name: string) => kube.create(configMaps, { metadata: { namespace, name } });
    for (const name of ["changed", "deleted", "replaced", "untouched"]) await create(name);

    using lagging = KubeClient.fromFile(plane.kubeconfig);
    vi.spyOn(lagging, "watch").mockImplementationOnce(async function* () {
      await kube.patch(configMaps, { namespace, name: "changed" }, { data: { a: "b" } });
      for (const name of ["deleted", "replaced"]) await kube.delete(configMaps, { namespace, name });
      for (const name of ["new", "replaced"]) await create(name);
      yield await Promise.reject(new ApiError(410, "Expired", "too old resource version"));
    });
    const changes: string[] = [];
    const onError = vi.fn();
    await using informer = new Informer(lagging, configMaps, {
      namespace,
      onError,
      onChange: ({ type, object }) => changes.push(`${type} ${object.metadata.name}`),
    });
    await informer.synced;

    await expect
      .poll(() => changes.slice(4), { timeout: 60_000 })
      .toEqual(["modified changed", "added new", "deleted replaced", "added replaced", "deleted deleted"]);
    expect(onError).not.toHaveBeenCalled();
  });

  test("meets a real 410 after a restart, and follows an object through that restart of the API server", async ({
    signal,
  }) => {
    const ref = { namespace: await newNamespace(), name: "a" };
    await kube.create(configMaps, { metadata: ref });
    const decide = vi.fn((found) => (found ? undefined : "gone"));
    const gone = watchUntil(kube, configMaps, ref, decide, signal);
    await vi.waitUntil(() => decide.mock.calls.length > 0, { timeout: 60_000 });
    await plane.restartApiServer();
    const expired = async () => {
      const watch = kube.watch(configMaps, { resourceVersion: "1", timeoutSeconds: 60 });
      await watch.next();
    };
    await expect(expired()).rejects.toMatchObject({ status: 410 });
    await kube.delete(configMaps, ref);
    expect(await gone).toBe("gone");
  });
});

describe("manifests", () => {
  const text = `
apiVersion: example.com/v1
kind: Widget
metadata: { name: w, namespace: late }
spec: { mode: 0644, since: 2020-01-02 }
---
# Only a comment.
---
apiVersion: v1
kind: List
items:
  - { apiVersion: v1, kind: Namespace, metadata: { name: late } }
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: { name: widgets.example.com }
    spec:
      group: example.com
      scope: Namespaced
      names: { kind: Widget, plural: widgets }
      versions:
        - name: v1
          served: true
          storage: true
          schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
        - { name: v0, served: false, storage: false, schema: { openAPIV3Schema: { type: object } } }
`;

  test("are applied after the namespaces and CRDs that they need, and can be applied again", async ({ signal }) => {
    await applyManifests(kube, parseManifests(text, "test.yaml"), signal);
    await applyManifests(kube, parseManifests(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "test.yaml"), signal);
    const widget = await kube.get(resource("example.com/v1", "Widget", "widgets"), { namespace: "late", name: "w" });
    expect(widget).toMatchObject({ metadata: { generation: 1 }, spec: { mode: 420, since: "2020-01-02" } });
  });

  test.for([
    ["group", () => Promise.reject(new ApiError(404, "", "404 page not found"))],
    ["kind", () => Promise.resolve({ resources: [] })],
  ])("wait until discovery has caught up with a CRD's %s", async ([late, stale], { signal }) => {
    const group = `late-${late}.example.com`;
    using lagging = KubeClient.fromFile(plane.kubeconfig);
    let lag = 2;
    vi.spyOn(lagging, "request").mockImplementation((call) =>
      call.path === `/apis/${group}/v1` && lag-- > 0 ? stale() : kube.request(call),
    );
    await applyManifests(lagging, parseManifests(text.replaceAll("example.com", group), "test.yaml"), signal);
    expect(await kube.list(resource(`${group}/v1`, "Widget", "widgets"))).toHaveLength(1);
  });

  test("of a kind that the cluster lacks are refused by name", async ({ signal }) => {
    const manifest = { apiVersion: "v1", kind: "Gadget", metadata: { name: "g" } };
    await expect(applyManifests(kube, [manifest], signal)).rejects.toThrow("the cluster serves no Gadget in v1");
  });
});
