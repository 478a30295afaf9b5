// What a run did not test never passes for what it did: features, named subjects and unread evidence.

import { join } from "node:path";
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
  withChecks,
} from "../../test/support/sample-run.ts";
import { readBaseline, writeBaseline } from "../report/baseline-file.ts";
import { summaryOf } from "../report/github.ts";
import { renderHtml } from "../report/html.ts";
import { renderJunit } from "../report/junit.ts";
import { formatVerdict } from "../report/terminal.ts";
import type { FeatureRecord } from "../subjects/subjects.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { exitCodeOf, judge } from "./judge.ts";
import { mergeShards } from "./merge.ts";
import type { Attempt, RunRecord } from "./results.ts";
import type { Gate, Report } from "./schema.ts";

const formatsOf = async (report: Report) => [
  formatVerdict(report),
  await renderHtml(report),
  renderJunit(report),
  summaryOf(report),
];
const ALL: FeatureRecord = {
  present: ["cli:sync", "operator:repository", "operator:ssh"],
  promised: [],
  disclaimed: [],
  unavailable: [],
};
const having = (features: Partial<FeatureRecord>) => record([attempt("a")], { features: { ...ALL, ...features } });
const pinning = (present: string[], lacking: string[] = []) => ({
  file: "f",
  features: { present, lacking },
  scenarios: [],
  invariants: [],
});

test("under the profile contract, advice is reported and does not gate", () => {
  const invariants = [{ ...NO_LEAK, basis: "advice" as const }];
  const run = record([checked("a", "leak"), failed("b", "no", { basis: "advice" })], { invariants });
  expect(judge(run).verdict).toBe("failed");
  expect(judge(run, { profile: "contract" })).toMatchObject({
    verdict: "passed",
    scenarios: [{ basis: "expected", source: "A sample", judges: ["cli"] }, { status: "failed" }],
    invariants: [{ basis: "advice", status: "failed" }],
  });
  expect(judge(record([checked("a", "leak")]), { profile: "contract" }).verdict).toBe("failed");
});

describe("a feature", () => {
  const present = ["operator:repository" as const];
  const unavailable = ["cli:build" as const];

  test.each<[string, Partial<FeatureRecord>, Gate, RegExp | undefined]>([
    ["required and present", {}, { require: ["cli:sync"] }, undefined],
    [
      "required and lacking",
      { present },
      { require: ["cli:sync"] },
      /^--require asks for cli:sync .* CLI under test lacks it/,
    ],
    ["required and unavailable", { unavailable }, { require: unavailable }, /cannot exercise it/],
    ["promised and lacking", { promised: ["operator:history"] }, {}, /descriptor promises .* operator under test/],
    ["promised and unavailable", { promised: unavailable, unavailable }, { baseline: pinning(unavailable) }, undefined],
    ["pinned and lacking", { present }, { baseline: pinning(["cli:sync"]) }, /^The baseline records cli:sync/],
    ["core and lacking", { present }, {}, undefined],
    ["core and lacking, under contract", { present }, { profile: "contract" }, /contract needs cli:sync/],
    ["core and disclaimed", { present, disclaimed: ["cli:sync"] }, { profile: "contract" }, undefined],
    [
      "core and recorded as lacking",
      { present },
      { profile: "contract", baseline: pinning([], ["cli:sync"]) },
      undefined,
    ],
  ])("that is %s", async (_, features, gate, reason) => {
    const report = judge(having(features), gate);
    expect(exitCodeOf(report)).toBe(reason ? 1 : 0);
    expect(report.missingFeatures).toMatchObject(reason ? [{ reason: expect.stringMatching(reason) }] : []);
    for (const text of await formatsOf(report)) expect(/lacks it|cannot exercise/.test(text)).toBe(Boolean(reason));
  });

  test("that is lost fails the run, even if that leaves only skips", () => {
    const run = record([attempt("a", { status: "skipped" })], { features: { ...ALL, present } });
    expect(judge(run, { baseline: pinning(["cli:sync"]) }).verdict).toBe("failed");
  });

  test("is recorded by a baseline, which keeps what a later run could not exercise", async () => {
    const file = join(await scratchDir(), "known.yaml");
    await writeBaseline(file, judge(having({})));
    await writeBaseline(file, judge(having({ present, unavailable: ["operator:ssh"] })));
    await writeBaseline(file, judge(record([attempt("a")])));
    const baseline = await readBaseline(file);
    expect(baseline.features).toEqual({ present: ["operator:repository", "operator:ssh"], lacking: ["cli:sync"] });
  });
});

test("every format says that a run with skips is partial, and only then", async () => {
  const partial = judge(record([attempt("a"), attempt("b", { status: "skipped", reason: "needs kind" })]));
  const whole = judge(record([attempt("a")]));
  expect([partial.partial, whole.partial]).toEqual([true, false]);
  for (const text of await formatsOf(partial)) expect(text).toContain("The run is partial: 1 scenario was skipped.");
  const some = judge(record([withChecks("a", check("over SSH", "skipped", "needs operator:ssh"))]));
  for (const text of await formatsOf(some)) {
    expect(text).toContain("The run is partial: 1 check was skipped.");
    for (const words of ["over SSH", "needs operator:ssh"]) expect(text).toContain(words);
  }
  for (const text of await formatsOf(whole)) expect(text).not.toContain("partial");
});

test("an invariant whose evidence was unread is no pass, and does not make its entry stale", async () => {
  const unread = attempt("b", { invariants: [{ id: "no-leak", violations: [], unread: "the log is gone" }] });
  const gate = listing([], [{ id: "no-leak", place: "a log", signature: "password" }]);
  const report = judge(record([checked("a"), unread]), gate);
  expect(report).toMatchObject({
    verdict: "error",
    stale: [],
    partial: true,
    invariants: [{ status: "skipped", checkedIn: ["a"] }],
  });
  for (const text of await formatsOf(report)) expect(text).toContain("Not checked in b: the log is gone");
  expect(judge(record([checked("a", "leak"), unread])).verdict).toBe("failed");
});

describe("a named subject", () => {
  const cliOnly = attempt("a", { tookPart: ["cli"] });
  const shard = (index: number, own: Attempt, fields: Partial<RunRecord> = {}) => ({
    dir: `dir${index}`,
    report: judge(
      record([own], { named: ["operator"], selectedOverall: ["a", "b"], shard: { index, count: 2 }, ...fields }),
    ),
  });

  test("that took part in nothing is not tested, and nothing ran if none did", async () => {
    const some = judge(record([cliOnly], { named: ["cli", "operator"] }));
    expect(some).toMatchObject({ verdict: "passed", notTested: ["operator"] });
    for (const text of await formatsOf(some)) expect(text).toContain("Not tested: the operator.");
    expect(exitCodeOf(judge(record([cliOnly], { named: ["operator"] })))).toBe(2);
    expect(exitCodeOf(judge(record([cliOnly], { named: [] })))).toBe(0);
  });

  test("that is not tested does not make any format say that nothing ran, unless all was skipped", async () => {
    const unused = judge(record([cliOnly], { named: ["operator"] }));
    expect(unused.verdict).toBe("nothing-ran");
    expect(formatVerdict(unused)).toContain("Not tested. No scenario used a subject that you named.");
    for (const text of await formatsOf(unused)) expect(text).not.toContain("Nothing ran");

    const skipped = judge(record([attempt("a", { status: "skipped" })], { named: ["operator"] }));
    for (const text of await formatsOf(skipped)) expect(text).toContain("Nothing ran");
  });

  test("is taken to have been used where it is judged, if the attempt does not say", () => {
    expect(judge(record([attempt("a")], { named: ["cli", "operator"] })).notTested).toEqual(["operator"]);
    expect(judge(record([attempt("a", { judges: [] })], { named: ["cli"] })).notTested).toEqual([]);
  });

  test("that does not start fails", () => {
    const down = attempt("a", {
      checks: [miss("main", "no", { owner: "operator", kind: "not-started" })],
      tookPart: [],
    });
    expect(exitCodeOf(judge(record([down], { named: ["operator"] })))).toBe(1);
  });

  test("that ended unasked was tested, whoever was judged", () => {
    const fell = attempt("a", { checks: [miss("main", "no", { owner: "operator", kind: "down" })], tookPart: ["cli"] });
    expect(judge(record([fell], { named: ["operator", "operatorCli"] })).notTested).toEqual(["operatorCli"]);
  });

  test("is left to the merge by a shard", () => {
    const first = shard(1, cliOnly);
    expect(first.report).toMatchObject({ verdict: "passed", notTested: undefined });
    expect(mergeShards([first, shard(2, attempt("b", { tookPart: ["operator"] }))]).verdict).toBe("passed");
    expect(mergeShards([first, shard(2, attempt("b", { tookPart: ["cli"] }))]).verdict).toBe("nothing-ran");
  });

  test("must have the same features in all shards", () => {
    const lost = shard(2, attempt("b"), { features: { ...ALL, present: ALL.present.slice(1) } });
    expect(() => mergeShards([shard(1, cliOnly, { features: ALL }), lost])).toThrow("cli:sync is present only in dir1");
  });
});
