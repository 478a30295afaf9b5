import { access, constants } from "node:fs/promises";
import { expect, test } from "vitest";
import { readCatalogue } from "../run/catalogue.ts";
import { readSubjectConfig } from "../subjects/descriptor.ts";
import { mutantNames } from "../subjects/mutant.ts";
import { choiceOf, readNullSubjects, scoreNullSubject } from "./null-subjects.ts";
import { exitCodeOfScores, formatScores, scoresOf } from "./scores.ts";

const subject = { name: "n", defect: "d", passes: { listed: "it only asks for a probe" } };

test.each([
  ["a failure", { id: "s", status: "failed", reason: "wrong" }, "failed", 0],
  ["a pass", { id: "s", status: "passed" }, "unearned", 1],
  ["a listed pass", { id: "listed", status: "passed" }, "allowed", 0],
  ["a listed failure", { id: "listed", status: "failed", reason: "wrong" }, "stale", 1],
  ["a listed skip", { id: "listed", status: "skipped" }, "stale", 1],
  ["nothing but a skip", { id: "s", status: "skipped" }, "skipped", 1],
  [
    "a subject that is down",
    { id: "s", status: "failed", checks: [{ failure: { kind: "down", reason: "gone" } }] },
    "crashed",
    1,
  ],
  ["an environment error", { id: "s", status: "error" }, "error", 3],
])("for a null subject, %s counts as it should", (_name, attempt, outcome, exitCode) => {
  const result = scoreNullSubject(subject, [attempt.id], [{ checks: [], ...attempt }]);
  expect(result.checks[0].outcome).toBe(outcome);
  expect(exitCodeOfScores(scoresOf([], [], [], [result]))).toBe(exitCode);
});

test("the summary names a pass that nothing earned, and only counts the failures", () => {
  const attempts = [
    { id: "fooled", status: "passed" },
    { id: "strict", status: "failed", reason: "wrong", checks: [] },
  ];
  const text = formatScores(scoresOf([], [], [], [scoreNullSubject(subject, ["fooled", "strict"], attempts)]));
  expect(text).toContain("unearned  fooled");
  expect(text).toContain("1 failed");
  expect(text).not.toContain("strict");
});

test.each(await readNullSubjects())("$name can be run, and lists only scenarios that judge it", async (shipped) => {
  const choice = choiceOf(shipped);
  await access(choice[shipped.role], constants.X_OK);
  await readSubjectConfig(choice.config);
  expect(await mutantNames()).not.toContain(shipped.name);
  const judging = (await readCatalogue()).filter(({ judges }) => judges.includes(shipped.role)).map(({ id }) => id);
  expect(judging).not.toEqual([]);
  expect(Object.keys(shipped.passes).filter((id) => !judging.includes(id))).toEqual([]);
});
