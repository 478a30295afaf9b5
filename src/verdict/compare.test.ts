import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  attempt,
  check,
  checked,
  failed,
  miss,
  NO_LEAK,
  record,
  reportCommand,
  withChecks,
} from "../../test/support/sample-run.ts";
import { describeComparison, formatComparison } from "../report/comparison.ts";
import { writeReports } from "../report/store.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { compare } from "./compare.ts";
import { judge } from "./judge.ts";
import type { Attempt, CheckOutcome } from "./results.ts";

const [pass, fail] = [attempt("a"), failed("a", "no")];
const skip = attempt("a", { status: "skipped", reason: "needs kind" });

const both = (...checks: CheckOutcome[]) => [withChecks("a", ...checks)];
const [x, y, z] = [miss("x", "no"), miss("y", "no"), miss("main", "no")];

test.each<[string, Attempt[], Attempt[], string[], boolean]>([
  ["two passes", [pass], [pass], [], false],
  ["one failure twice", [fail], [fail], [], false],
  ["two skips", [skip], [skip], [], false],
  ["a new failure", [pass], [fail], ["broke main"], true],
  ["a failure that did not run before", [skip], [fail], ["broke main"], true],
  ["another cause", [fail], [failed("a", "panic")], ["changed main"], true],
  ["a second failing check", both(x, check("y")), both(x, y), ["broke y"], true],
  ["one check fixed and one broken", both(x, check("y")), both(check("x"), y), ["broke y", "fixed x"], true],
  ["a fix", [fail], [pass], ["fixed main"], false],
  [
    "a fix that unblocks a failure",
    both(x, check("y", "blocked")),
    both(check("x"), y),
    ["reached y", "fixed x"],
    false,
  ],
  ["a fix that lets the scenario reach a failure", both(z), both(y), ["reached y", "fixed main"], false],
  [
    "a failure that blocks a check",
    both(check("x"), check("y")),
    both(x, check("y", "blocked")),
    ["broke x", "blocked y"],
    true,
  ],
  ["a check that is now skipped", both(check("x")), both(check("x", "skipped")), ["stopped x"], true],
  ["a check that is gone", both(x), both(), ["stopped x"], true],
  ["a check that ends in an error", both(x), both(miss("x", "no", { owner: "stand-in" })), ["stopped x"], true],
  ["a new pass", [], [pass], ["started"], false],
  ["a new skip", [pass], [skip], ["stopped"], true],
  ["a failure that is now skipped", [fail], [skip], ["stopped"], true],
  ["a scenario that is gone", [pass], [], ["stopped"], true],
  ["a scenario that another took over", both(x), [{ ...withChecks("b", x), replaces: ["a"] }], [], false],
  ["an error", [pass], [attempt("a", { status: "error" })], ["stopped"], true],
  ["a new violation", [checked("a")], [checked("a", "log")], ["broke log"], true],
  ["a leak in a second place", [checked("a", "log")], [checked("a", "log", "status")], ["broke status"], true],
  ["a second leak in one place", [checked("a", "log")], [checked("a", "log", "log: token")], ["changed log"], true],
  ["one of two leaks fixed", [checked("a", "log", "status")], [checked("a", "log")], ["fixed status"], false],
  ["an invariant that is no longer checked", [checked("a")], [pass], ["stopped"], true],
])("compares %s", (_, before, after, expected, regressed) => {
  const comparison = compare(judge(record(before)), judge(record(after)));
  expect(comparison.changes.map(({ kind, part = "" }) => `${kind} ${part}`.trim())).toEqual(expected);
  expect(comparison.regressed).toBe(regressed);
});

test.each([
  ["scenario", true],
  ["run", false],
] as const)("with the reach %s, the same leak in another scenario is a regression: %s", (reach, regressed) => {
  const run = (...leaks: string[]) =>
    judge(record([checked("a", "log"), checked("b", ...leaks)], { invariants: [{ ...NO_LEAK, reach }] }));
  expect(compare(run(), run("log")).regressed).toBe(regressed);
});

test("a new run that did not finish is a regression, even if the old one did not either", () => {
  const unfinished = judge(record([pass], { attempts: [], error: "etcd died" }));
  expect(compare(unfinished, unfinished).regressed).toBe(true);
  expect(compare(unfinished, judge(record([pass]))).regressed).toBe(false);
});

test("a baseline hides nothing, and advice that broke does not count under the profile contract", () => {
  const baseline = { file: "f", scenarios: [{ id: "a", check: "main", signature: "no" }], invariants: [] };
  expect(compare(judge(record([pass])), judge(record([fail]), { baseline })).regressed).toBe(true);
  const [before, after] = [
    judge(record([pass])),
    judge(record([{ ...fail, basis: "advice" }]), { profile: "contract" }),
  ];
  const advice = compare(before, after);
  expect(advice.regressed).toBe(false);
  expect(formatComparison(describeComparison(advice, before, after))).toContain(
    "a: (advice; wrong-result; the CLI; does not gate) no",
  );
});

test("the command exits with 1 for a regression, and the job summary gets the same comparison", async () => {
  const root = await scratchDir();
  const [old, now, summary, output] = ["old", "new", "summary", "output"].map((name) => join(root, name));
  const features = { present: [], promised: [], disclaimed: [], unavailable: [] };
  const subjects = { ...record([]).subjects, cli: { name: "func", version: "v2" } };
  const before = record([pass, attempt("b"), failed("c", "no")], { features: { ...features, present: ["cli:sync"] } });
  await writeReports(judge(before), old);
  await writeReports(judge(record([skip, failed("b", "##[error]x"), attempt("c")], { features, subjects })), now);

  expect(await reportCommand(["compare", old, now])).toEqual({
    code: 1,
    printed: `Broke
  b: (expected; wrong-result; the CLI) ## [error]x

Stopped running
  a: skipped: needs kind

Fixed
  c: c holds

CLI: func-ref v1.0.0 → func v2
Features lost: cli:sync

1 broke, 1 fixed, 1 stopped running`,
  });
  expect((await reportCommand(["compare", now, now])).code).toBe(0);

  await reportCommand(["github", now, "--base", old], { GITHUB_STEP_SUMMARY: summary, GITHUB_OUTPUT: output });
  expect(await readFile(summary, "utf8")).toMatch(
    /func-conformance: Failed.*Compared with the base.*### Broke\n\n- `b`/s,
  );
  expect(await readFile(output, "utf8")).toMatch(/^verdict=failed\npartial=true\n.*regressed=true\n$/s);
});

test("a job is not compared with a base that did not finish", async () => {
  const root = await scratchDir();
  const [old, now, output] = ["old", "new", "output"].map((name) => join(root, name));
  await writeReports(judge(record([], { error: "the download failed" })), old);
  await writeReports(judge(record([attempt("a")])), now);

  const { printed } = await reportCommand(["github", now, "--base", old], { GITHUB_OUTPUT: output });

  expect(printed).toMatch(/::warning.*the download failed/);
  expect(await readFile(output, "utf8")).not.toContain("regressed");
});
