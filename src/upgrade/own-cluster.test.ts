import { expect, test } from "vitest";
import { droppedIn } from "./own-cluster.ts";

test("a field is dropped from where the CRD first has no place for it, unless that keeps what it does not know", () => {
  const object = (properties) => ({ properties });
  const openAPIV3Schema = object({
    spec: object({ repository: object({ url: {} }), free: { "x-kubernetes-preserve-unknown-fields": true } }),
    status: object({ history: { items: object({ time: {} }) } }),
  });
  const crd = {
    kind: "CustomResourceDefinition",
    metadata: { name: "functions.functions.dev" },
    spec: { versions: [{ name: "v1alpha1", schema: { openAPIV3Schema } }] },
  };
  const functions = Object.entries({
    old: { spec: { source: { repositoryUrl: "a", reference: "b" }, constructor: 1 } },
    new: { spec: { repository: { url: "a" }, free: { any: 1 } }, status: { history: [{ time: "t", message: "m" }] } },
  }).map(([name, parts]) => ({ metadata: { namespace: "shop", name }, ...parts }));

  expect(droppedIn({ functions }, { operator: { manifest: { objects: [crd] } } })).toEqual([
    { field: "spec.constructor", functions: ["shop/old"] },
    { field: "spec.source", functions: ["shop/old"] },
    { field: "status.history.message", functions: ["shop/new"] },
  ]);
});
