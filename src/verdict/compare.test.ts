import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { attempt, checked, failed, record, reportCommand } from "../../test/support/sample-run.ts";
import { writeReports } from "../report/store.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { compare, formatComparison } from "./compare.ts";
import { judge } from "./judge.ts";
import type { Attempt } from "./results.ts";

const [pass, fail] = [attempt("a"), failed("a", "no")];
const skip = attempt("a", { status: "skipped", reason: "needs kind" });

test.each<[string, Attempt[], Attempt[], string[], boolean]>([
  ["two passes", [pass], [pass], [], false],
  ["one failure twice", [fail], [fail], [], false],
  ["two skips", [skip], [skip], [], false],
  ["a new failure", [pass], [fail], ["Broke"], true],
  ["a failure that did not run before", [skip], [fail], ["Broke"], true],
  ["another cause", [fail], [failed("a", "crashed")], ["Fails for another cause"], false],
  ["a fix", [fail], [pass], ["Fixed"], false],
  ["a new pass", [], [pass], ["Started running"], false],
  ["a new skip", [pass], [skip], ["Stopped running"], true],
  ["a failure that is now skipped", [fail], [skip], ["Stopped running"], true],
  ["a scenario that is gone", [pass], [], ["Stopped running"], true],
  ["an error", [pass], [attempt("a", { status: "error" })], ["Stopped running"], true],
  ["a new violation", [checked("a")], [checked("a", "leak")], ["Broke"], true],
])("compares %s", (_, before, after, titles, regressed) => {
  const comparison = compare(judge(record(before)), judge(record(after)));
  expect(comparison).toMatchObject({ sections: titles.map((title) => ({ title })), regressed });
});

test("a new run that did not finish is a regression, even if the old one did not either", () => {
  const unfinished = judge(record([pass], { attempts: [], error: "etcd died" }));
  expect(compare(unfinished, unfinished).regressed).toBe(true);
  expect(compare(unfinished, judge(record([pass]))).regressed).toBe(false);
});

test("a baseline hides nothing, and advice that broke does not count under the profile contract", () => {
  const baseline = { file: "f", scenarios: [{ id: "a", signature: "no" }], invariants: [] };
  expect(compare(judge(record([pass])), judge(record([fail]), { baseline })).regressed).toBe(true);
  const advice = compare(judge(record([pass])), judge(record([{ ...fail, basis: "advice" }]), { profile: "contract" }));
  expect(advice.regressed).toBe(false);
  expect(formatComparison(advice)).toContain("a: (advice; does not gate) no");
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
  b: (expected) ## [error]x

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
