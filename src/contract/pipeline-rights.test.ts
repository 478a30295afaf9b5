import { expect, test } from "vitest";
import { isHarmlessProbe } from "./pipeline-rights.ts";

test("reading the Service of KEDA's interceptor is a probe, but changing it or reading another is not", () => {
  const read = { scope: "keda", verb: "get", resource: "services", name: "keda-add-ons-http-interceptor-proxy" };

  expect(isHarmlessProbe(read)).toBe(true);
  expect(isHarmlessProbe({ ...read, verb: "update" })).toBe(false);
  expect(isHarmlessProbe({ ...read, name: "hello" })).toBe(false);
});
