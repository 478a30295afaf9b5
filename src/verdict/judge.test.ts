import { describe, expect, test } from "vitest";
import {
  attempt,
  check,
  checked,
  failed,
  listing,
  miss,
  NO_LEAK,
  record,
  recordOf,
  START,
  withChecks,
} from "../../test/support/sample-run.ts";
import { decodeRecord, encodeRecord } from "../record/storage.ts";
import { formatVerdict } from "../report/terminal.ts";
import { exitCodeOf, isKnownFailure, judge } from "./judge.ts";
import type { Attempt, InvariantInfo } from "./results.ts";

const skipped = attempt("s", { status: "skipped", reason: "needs kind" });
const refusal = miss("go", "no Go buildpack", { owner: "stand-in", kind: "error" });
const unread = attempt("u", { invariants: [{ id: "no-leak", violations: [], unread: "the log is gone" }] });

test.each<[string, Attempt[], number]>([
  ["a pass beside a skip", [attempt("a"), skipped], 0],
  ["a failure", [attempt("a"), failed("b", "no")], 1],
  ["only skips", [skipped], 2],
  ["nothing", [], 2],
  ["an error", [attempt("a"), withChecks("e", refusal)], 3],
  ["an error beside a failure", [failed("b", "no"), withChecks("e", refusal)], 1],
  ["an error beside a failure of the same scenario", [withChecks("e", refusal, miss("node", "no"))], 1],
  ["an error beside a violation", [{ ...checked("e", "a log"), checks: [refusal], status: "error" }], 1],
  ["an error that no check bears out", [{ ...attempt("a"), status: "error", reason: "Clean-up failed" }], 3],
  ["unread evidence", [checked("a"), unread], 3],
  ["unread evidence beside a violation", [checked("a", "a log"), unread], 1],
])("%s exits with the documented status", (_, attempts, code) => {
  expect(exitCodeOf(judge(record(attempts)))).toBe(code);
});

test("a failure that is known, or does not gate, does not hide an error beside it", () => {
  const both = withChecks("a", refusal, miss("node", "no"));
  expect(judge(record([both]), listing([{ id: "a", check: "node", signature: "no" }])).verdict).toBe("error");
  expect(judge(record([attempt("b"), { ...both, basis: "advice" }]), { profile: "contract" }).verdict).toBe("error");
});

test("a run that was cut short has no verdict, and its scenarios without a result are errors", () => {
  const { selected } = record([attempt("a"), attempt("b")]);
  const report = judge(record([attempt("a")], { selected }));
  expect(report.scenarios.map(({ status }) => status)).toEqual(["passed", "error"]);
  expect(exitCodeOf(report)).toBe(3);
  expect(exitCodeOf(judge(record([failed("a", "no")], { error: "interrupted" })))).toBe(3);
});

test("with the level must, other failures are reported and do not gate", () => {
  const should = failed("b", "no", { level: "should" });
  const report = judge(record([attempt("a"), should]), { level: "must" });
  expect(report).toMatchObject({ verdict: "passed", counts: { failed: 1 } });
  expect(judge(record([attempt("a"), should])).verdict).toBe("failed");
  expect(judge(record([failed("a", "no")]), { level: "must" }).verdict).toBe("failed");
  expect(judge(record([should]), { level: "must" }).verdict).toBe("nothing-ran");
});

test("each check has its result, and one that is skipped makes the run partial", () => {
  const leak = miss("status", "A password shows", {
    harm: "security",
    owner: "operator",
    step: "hidden",
    cause: "true",
  });
  expect(judge(record([withChecks("a", leak, check("later", "blocked"))]))).toMatchObject({
    partial: false,
    checkCounts: { passed: 1, failed: 1, blocked: 1 },
    scenarios: [
      {
        status: "failed",
        reason: "A password shows",
        signature: "hidden: true",
        checks: [
          {
            name: "status",
            status: "failed",
            harm: "security",
            owner: "operator",
            kind: "miss",
            signature: "hidden: true",
          },
          { name: "later", status: "blocked" },
          { name: "main", status: "passed" },
        ],
      },
    ],
  });
  expect(judge(record([withChecks("a", check("ssh", "skipped"))]))).toMatchObject({ verdict: "passed", partial: true });
});

describe("a baseline's entry", () => {
  const entry = { id: "a", check: "log", signature: "true" };
  const known = miss("log", "true");
  const under = (attempts: Attempt[], entries = [entry]) => judge(record(attempts), listing(entries));

  test("excuses its check's cause, while the run goes on and at its end", () => {
    expect(isKnownFailure(withChecks("a", known), [], listing([entry]).baseline)).toBe(true);
    expect(isKnownFailure(withChecks("a", miss("log", "false")), [], listing([entry]).baseline)).toBe(false);
    expect(under([withChecks("a", known)])).toMatchObject({
      verdict: "passed",
      scenarios: [{ status: "known-failure", checks: [{ status: "known-failure" }, { status: "passed" }] }],
      counts: { passed: 0 },
    });
  });

  test.each<[string, Attempt[]]>([
    ["the same values in another check", [withChecks("a", known, miss("status", "true"))]],
    ["another cause", [withChecks("a", miss("log", "panic"))]],
    ["another step", [withChecks("a", miss("log", "true", { step: "the token" }))]],
    ["another build error", [withChecks("a", miss("log", "true", { buildError: "401" }))]],
    ["another scenario", [withChecks("b", known)]],
    ["another cause in a later attempt", [withChecks("a", known), withChecks("a", miss("log", "panic"))]],
    ["a subject that did not start", [withChecks("a", miss("log", "true", { kind: "not-started" }))]],
  ])("does not excuse %s", (_, attempts) => {
    expect(under(attempts)).toMatchObject({ verdict: "failed", stale: [], scenarios: [{ status: "failed" }] });
  });

  test("is stale when its check passes, even beside another that is known", () => {
    const report = under(
      [withChecks("a", check("log"), miss("b", "no"))],
      [entry, { id: "a", check: "b", signature: "no" }],
    );
    expect(report).toMatchObject({ verdict: "failed", stale: [{ id: "a", check: "log" }] });
  });

  test.each(["blocked", "skipped"] as const)("is not stale when its check is %s", (status) => {
    expect(under([withChecks("a", check("log", status))])).toMatchObject({ verdict: "passed", stale: [] });
  });

  test("is not stale after an error, or when it did not run", () => {
    expect(under([withChecks("a", { ...refusal, name: "log" })])).toMatchObject({ verdict: "error", stale: [] });
    expect(under([attempt("b")]).verdict).toBe("passed");
  });

  test("follows a retired id", () => {
    expect(under([{ ...withChecks("successor", known), replaces: ["a"] }]).verdict).toBe("passed");
  });

  test("excuses a flaky check only if it is intermittent", () => {
    const flaky = [withChecks("a", check("log")), withChecks("a", known), withChecks("a", check("log"))];
    expect(under(flaky)).toMatchObject({
      verdict: "failed",
      scenarios: [{ status: "failed", flaky: true, durationMs: 4500, rerun: expect.stringMatching(/ --repeat 3$/) }],
    });
    expect(formatVerdict(under(flaky))).toContain("only with `intermittent: true`");
    const intermittent = [{ ...entry, intermittent: true }];
    expect(under(flaky, intermittent).verdict).toBe("passed");
    expect(under(flaky.slice(0, 1), intermittent).verdict).toBe("passed");
  });
});

describe("an invariant", () => {
  const entry = { id: "no-leak", place: "a log", signature: "password", seenIn: ["a"] };
  const under = (reach: InvariantInfo["reach"], attempts: Attempt[], entries = [entry]) =>
    judge(record(attempts, { invariants: [{ ...NO_LEAK, reach }] }), listing([], entries));

  test("gates without failing the scenario that broke it", () => {
    expect(judge(record([checked("a", "a log"), checked("b")]))).toMatchObject({
      verdict: "failed",
      counts: { passed: 2, failed: 0 },
      invariants: [{ status: "failed", checkedIn: ["a", "b"], violations: [{ scenario: "a", place: "a log" }] }],
    });
  });

  test("is not passed unless checked, and not violated while the machine fails", () => {
    const sick = { ...checked("b", "a log"), checks: [miss("main", "disk full", { owner: "machine" })] };
    const report = judge(record([attempt("a"), { ...sick, status: "error" }]));
    expect(report.invariants).toMatchObject([{ status: "skipped", violations: [] }]);
  });

  test("is excused in one place, for one cause", () => {
    expect(under("run", [checked("a", "a log")]).verdict).toBe("passed");
    expect(under("run", [checked("a", "a log", "status")]).verdict).toBe("failed");
    expect(under("run", [checked("a", "a log", "a log: token")]).verdict).toBe("failed");
  });

  test("is excused in other scenarios unless its reach is one", () => {
    expect(under("run", [checked("b", "a log")]).verdict).toBe("passed");
    expect(under("scenario", [checked("b", "a log")]).verdict).toBe("failed");
    expect(under("scenario", [{ ...checked("b", "a log"), replaces: ["a"] }]).verdict).toBe("passed");
  });

  test("is stale only once it holds where it was seen, in a whole run", () => {
    expect(under("run", [checked("a")]).stale).toMatchObject([{ kind: "invariant", id: "no-leak", place: "a log" }]);
    expect(under("run", [checked("b")]).stale).toEqual([]);
    expect(under("run", [checked("a"), unread]).stale).toEqual([]);
    expect(judge(record([checked("a")], { shard: { index: 1, count: 2 } }), listing([], [entry])).stale).toEqual([]);
  });

  test("is stale place by place, unless it shows by chance", () => {
    const both = [entry, { ...entry, place: "status" }];
    expect(under("run", [checked("a", "status")], both).stale).toMatchObject([{ place: "a log" }]);
    expect(under("chance", [checked("a", "status")], both).stale).toEqual([]);
    expect(under("chance", [checked("a")], both).stale).toHaveLength(2);
  });
});

test("another scenario's credential leaves a record whole and clean", () => {
  const encoded = Buffer.from("swordfish-42").toString("base64");
  const files = { "swordfish-42": { mode: "600", text: `a\n${encoded}"\nsword\u001b[1mfish-42` } };
  const stored = encodeRecord([{ source: "files", time: START, owner: "cli", place: "HOME", dir: "home", files }]);
  const { records } = judge(record([attempt("a", { record: stored })], { credentials: ["swordfish-42"] }));
  expect(decodeRecord(records[0]?.text ?? "")).toMatchObject([
    { files: { "[redacted]": { text: 'a\n[redacted]"\n[redacted]' } } },
  ]);
});

test("of many attempts, the first with each outcome keeps its record", () => {
  const stored = recordOf([{ time: START, source: "step", summary: "deploy" }]);
  const attempts = [attempt("a"), attempt("a"), failed("a", "x"), failed("a", "x"), failed("a", "y")];
  const { records } = judge(record(attempts.map((each) => ({ ...each, record: stored }))));
  expect(records.map((each) => each.attempt)).toEqual([0, 2, 4]);
});
