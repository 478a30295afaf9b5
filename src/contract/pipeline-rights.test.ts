import { expect, test } from "vitest";
import { isHarmlessProbe } from "./pipeline-rights.ts";

test("reading the Service of KEDA's interceptor is a probe, but changing it or reading another is not", () => {
  const read = { scope: "keda", verb: "get", resource: "services", name: "keda-add-ons-http-interceptor-proxy" };

  expect(isHarmlessProbe(read)).toBe(true);
  expect(isHarmlessProbe({ ...read, verb: "update" })).toBe(false);
  expect(isHarmlessProbe({ ...read, name: "hello" })).toBe(false);
});

test("a Pod's log is a probe for a pipeline, but an operator needs it to say why a build failed", () => {
  const read = { scope: "shop", verb: "get", resource: "pods/log" };

  expect(isHarmlessProbe({ ...read, user: "system:serviceaccount:shop:default" })).toBe(true);
  expect(isHarmlessProbe({ ...read, user: "system:serviceaccount:system:controller-manager" })).toBe(false);
});

test("a pipeline may be refused the Pods of another namespace, and not those of its own", () => {
  const list = { user: "system:serviceaccount:shop:default", verb: "list", resource: "pods" };
  expect(["", "old", "shop"].map((scope) => isHarmlessProbe({ ...list, scope }))).toEqual([true, true, false]);
});
