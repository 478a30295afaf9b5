import { expect, test } from "vitest";
import { trialsIn } from "./crashes.ts";
import { requireJudged, requirePassed } from "./work.ts";

const report = (status, { reason, kind, ...rest } = {}) => ({
  verdict: "passed",
  scenarios: [{ id: "a", status, reason, checks: [{ kind }] }],
  invariants: [],
  counts: { passed: Number(status === "passed") },
  ...rest,
});

test("a scenario that was skipped or left out has no time", () => {
  expect(() => requirePassed(report("skipped", { reason: "no func-util" }), ["a"])).toThrow(
    "a did not pass (skipped): no func-util",
  );
  expect(() => requirePassed(report("passed"), ["a", "b"])).toThrow("b did not pass (absent)");
});

test("only a named subject may break an invariant", () => {
  const broken = { verdict: "failed", invariants: [{ id: "idle-once-settled", status: "failed" }] };
  expect(() => requirePassed(report("passed", broken), ["a"])).toThrow("did not pass: idle-once-settled");
  requirePassed(report("passed", { ...broken, named: ["operator"] }), ["a"]);
});

test("failures count towards a time, unless the subject had no chance", () => {
  const some = { counts: { passed: 1 } };
  requireJudged(report("failed", { ...some, kind: "miss" }));
  expect(() => requireJudged(report("failed", { ...some, kind: "not-started" }))).toThrow("was down");
  expect(() => requireJudged(report("passed", { missingFeatures: [{ feature: "cli:sync" }] }))).toThrow("cli:sync");
  expect(() => requireJudged(report("skipped"))).toThrow("no scenario passed");
});

test("trials are counted from the clean run, and one of them has to crash", () => {
  const clean = { source: "step", time: 7, summary: "A clean run makes 3 writes: a, b, c" };
  const crash = { source: "step", time: 9, summary: "Crash after a number 1 in x" };
  expect(trialsIn([clean, crash, crash])).toEqual({ trials: 3, crashes: 2, since: 7 });
  expect(() => trialsIn([clean])).toThrow("does not show a clean run and then a crash");
});
