import { describe, expect, test } from "vitest";
import { attempt, checked, failed, record, START } from "../../test/support/sample-run.ts";
import { formatVerdict } from "../report/terminal.ts";
import { exitCodeOf, judge } from "./judge.ts";
import type { Attempt } from "./results.ts";
import type { BaselineEntry } from "./schema.ts";

const current = (entry: BaselineEntry): BaselineEntry => ({ ...entry, signatureVersion: 2 });
const listing = (scenarios: BaselineEntry[], invariants: BaselineEntry[] = []) => ({
  baseline: { file: "known.yaml", scenarios: scenarios.map(current), invariants: invariants.map(current) },
});
const skipped = attempt("s", { status: "skipped", reason: "needs kind" });
const broken = attempt("e", { status: "error", reason: "etcd died" });

test.each<[string, Attempt[], number]>([
  ["a pass beside a skip", [attempt("a"), skipped], 0],
  ["a failure", [attempt("a"), failed("b", "no")], 1],
  ["only skips", [skipped], 2],
  ["nothing", [], 2],
  ["an error, even beside a failure", [failed("b", "no"), broken], 3],
])("%s exits with the documented status", (_, attempts, code) => {
  expect(exitCodeOf(judge(record(attempts)))).toBe(code);
});

test("a run that was cut short has no verdict, and its scenarios without a result are errors", () => {
  const { selected } = record([attempt("a"), attempt("b")]);
  const report = judge(record([attempt("a")], { selected }));
  expect(report.scenarios.map(({ status }) => status)).toEqual(["passed", "error"]);
  expect(exitCodeOf(report)).toBe(3);
  expect(exitCodeOf(judge(record([attempt("a")], { error: "interrupted" })))).toBe(3);
});

test("with the level must, other failures are reported and do not gate", () => {
  const should = failed("b", "no", { level: "should" });
  const report = judge(record([attempt("a"), should]), { level: "must" });
  expect(report).toMatchObject({ verdict: "passed", counts: { failed: 1 } });
  expect(judge(record([attempt("a"), should])).verdict).toBe("failed");
  expect(judge(record([failed("a", "no")]), { level: "must" }).verdict).toBe("failed");
  expect(judge(record([should]), { level: "must" }).verdict).toBe("nothing-ran");
});

describe("a baseline", () => {
  const entry = { id: "a", signature: "<name> refused" };
  const known = failed("a", "ns-1 refused\nmore", { volatile: ["ns-1"] });

  test("excuses a failure with the listed signature", () => {
    const report = judge(record([known]), listing([entry]));
    expect(report).toMatchObject({
      verdict: "passed",
      scenarios: [{ status: "known-failure" }],
      counts: { passed: 0 },
    });
  });

  test("excuses one cause with one entry", () => {
    const verdict = (signature: string, reason: string) =>
      judge(record([failed("a", reason)]), listing([{ id: "a", signature }])).verdict;
    expect(verdict("exited", "exited\nCause: panic: nil")).toBe("failed");
    expect(verdict("exit", "exited\nCause: panic: nil")).toBe("failed");
    expect(verdict("exited | Cause: panic: nil", "exited\nCause: panic: nil")).toBe("passed");
    expect(verdict("exited | Cause: panic: nil", "exited\nCause: panic: nil map")).toBe("failed");
    expect(verdict("exited | Cause: panic: nil", "exited")).toBe("failed");
  });

  test("excuses no other reason, other scenario or error", () => {
    expect(judge(record([failed("a", "crashed")]), listing([entry])).verdict).toBe("failed");
    expect(judge(record([{ ...known, id: "b" }]), listing([entry])).verdict).toBe("failed");
    expect(judge(record([{ ...known, status: "error" }]), listing([entry])).verdict).toBe("error");
  });

  test("is stale when a listed scenario passes, but not when it is skipped or left out", () => {
    expect(judge(record([attempt("a")]), listing([entry]))).toMatchObject({ verdict: "failed", stale: [{ id: "a" }] });
    expect(judge(record([attempt("b"), { ...skipped, id: "a" }]), listing([entry])).verdict).toBe("passed");
    expect(judge(record([attempt("b")]), listing([entry])).verdict).toBe("passed");
  });

  test("must list the reason of every attempt, and the report gives the one that it lacks", () => {
    const report = judge(record([known, failed("a", "crashed")]), listing([entry]));
    expect(report.scenarios).toMatchObject([{ status: "failed", reason: "crashed" }]);
  });

  test("excuses a flaky scenario only with an intermittent entry", () => {
    const flaky = record([attempt("a"), known, attempt("a")]);
    expect(judge(flaky, listing([entry]))).toMatchObject({
      verdict: "failed",
      scenarios: [{ status: "failed", flaky: true, durationMs: 4500, rerun: expect.stringMatching(/ --repeat 3$/) }],
    });
    expect(formatVerdict(judge(flaky, listing([entry])))).toContain("only with `intermittent: true`");
    const intermittent = listing([{ ...entry, intermittent: true }]);
    expect(judge(flaky, intermittent).verdict).toBe("passed");
    expect(judge(record([attempt("a")]), intermittent).verdict).toBe("passed");
  });
});

describe("an invariant", () => {
  const gate = listing([], [{ id: "no-leak", signature: "in a log", seenIn: ["a"] }]);

  test("gates without failing the scenario that broke it", () => {
    expect(judge(record([checked("a", "in a log"), checked("b")]))).toMatchObject({
      verdict: "failed",
      counts: { passed: 2, failed: 0 },
      invariants: [{ id: "no-leak", status: "failed", checkedIn: ["a", "b"], violations: [{ scenario: "a" }] }],
    });
  });

  test("is not passed unless checked, and not violated by a scenario that erred", () => {
    const report = judge(record([attempt("a"), { ...checked("b", "in a log"), status: "error" }]));
    expect(report.invariants).toMatchObject([{ status: "skipped", violations: [] }]);
  });

  test("is excused in any scenario, for the listed reason only", () => {
    expect(judge(record([checked("b", "in a log")]), gate).verdict).toBe("passed");
    expect(judge(record([checked("a", "in a log"), checked("b", "in status")]), gate).verdict).toBe("failed");
  });

  test("is stale only once it holds where it was seen, in a whole run", () => {
    expect(judge(record([checked("a")]), gate).stale).toMatchObject([{ kind: "invariant", id: "no-leak" }]);
    expect(judge(record([checked("b")]), gate).stale).toEqual([]);
    expect(judge(record([checked("a")], { shard: { index: 1, count: 2 } }), gate).stale).toEqual([]);
  });
});

test("huge output is cut with a note, after redaction, and a chatty log does not push out the steps", () => {
  const logs = Array.from({ length: 9000 }, (_, n) => ({
    time: START + n,
    source: "log" as const,
    summary: `line ${n}`,
  }));
  const step = {
    time: START + 4500,
    source: "step" as const,
    summary: "deploy",
    detail: "swordfish-42 ".repeat(50_000),
  };
  const report = judge(record([attempt("a", { timeline: [...logs, step] })], { credentials: ["swordfish-42"] }));
  const entries = report.timelines[0]?.entries ?? [];
  const detail = entries.find(({ source }) => source === "step")?.detail;
  expect(detail).toContain("[… 534000 characters cut …]");
  expect(detail).not.toMatch(/sw|-42/);
  expect(entries).toHaveLength(3000);
  expect(entries.map(({ summary }) => summary)).toEqual(
    expect.arrayContaining(["line 0", "[… 6002 entries from this source cut …]", "line 8999"]),
  );
});

test("of many attempts, the first with each outcome keeps its timeline", () => {
  const timeline = [{ time: START, source: "step" as const, summary: "deploy" }];
  const attempts = [attempt("a"), attempt("a"), failed("a", "x"), failed("a", "x"), failed("a", "y")];
  const { timelines } = judge(record(attempts.map((each) => ({ ...each, timeline }))));
  expect(timelines.map((each) => each.attempt)).toEqual([0, 2, 4]);
});
