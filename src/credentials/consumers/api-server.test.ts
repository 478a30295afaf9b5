import { expect, test } from "vitest";
import { apiServerRefusal } from "./api-server.ts";

test("an owner reference needs all four of its fields", () => {
  const owner = { apiVersion: "v1", kind: "ConfigMap", name: "a" };
  const refusalOf = (...ownerReferences) => apiServerRefusal({ metadata: { ownerReferences } });

  expect(refusalOf({ ...owner, uid: "1" })).toBeUndefined();
  expect(refusalOf(owner)).toContain("an owner reference lacks");
});
