import { access, constants } from "node:fs/promises";
import { expect, test } from "vitest";
import { readCatalogue } from "../run/catalogue.ts";
import { readSubjectConfig } from "../subjects/descriptor.ts";
import { mutantNames } from "../subjects/mutant.ts";
import { runNullSubject } from "./null-run.ts";
import { choiceOf, holdsAtAnyPatience, readNullSubjects, scoreNullSubject } from "./null-subjects.ts";
import { exitCodeOfScores, formatScores, scoresOf } from "./scores.ts";

const subject = { name: "n", defect: "d", passes: { listed: "it only asks for a probe" } };

test.each([
  ["a failure", { id: "s", status: "failed", reason: "wrong" }, "failed", 0],
  ["a pass", { id: "s", status: "passed" }, "unearned", 1],
  ["a listed pass", { id: "listed", status: "passed" }, "allowed", 0],
  ["a listed failure", { id: "listed", status: "failed", reason: "wrong" }, "stale", 1],
  ["a listed skip", { id: "listed", status: "skipped" }, "stale", 1],
  ["nothing but a skip", { id: "s", status: "skipped" }, "skipped", 1],
  ["a subject that is down", { id: "s", status: "failed", reason: "The operator did not start." }, "crashed", 1],
  ["an environment error", { id: "s", status: "error" }, "error", 3],
])("for a null subject, %s counts as it should", (_name, attempt, outcome, exitCode) => {
  const result = scoreNullSubject(subject, [attempt.id], [attempt]);
  expect(result.checks[0].outcome).toBe(outcome);
  expect(exitCodeOfScores(scoresOf([], [], [], [result]))).toBe(exitCode);
});

test("the summary names a pass that nothing earned, and only counts the failures", () => {
  const attempts = [
    { id: "fooled", status: "passed" },
    { id: "strict", status: "failed", reason: "wrong" },
  ];
  const text = formatScores(scoresOf([], [], [], [scoreNullSubject(subject, ["fooled", "strict"], attempts)]));
  expect(text).toContain("unearned  fooled");
  expect(text).toContain("1 failed");
  expect(text).not.toContain("strict");
});

test.each([
  ["Function hello did not reach Ready=True: it has no status.", true],
  ["Service hello did not become Ready.", false],
  ["The operator did not start.", false],
  ["The scenario did not finish in time.", false],
])("with short deadlines, the failure %j is final: %s", (reason, isFinal) => {
  expect(holdsAtAnyPatience({ status: "failed", reason })).toBe(isFinal);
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

test("a pass that short deadlines hid is found by the second run", async () => {
  const runs = [];
  const run = async ({ ids, env }) => {
    runs.push([ids, env.FUNC_CONFORMANCE_PATIENCE]);
    const slow = env.FUNC_CONFORMANCE_PATIENCE
      ? { id: "slow", status: "failed", reason: "Service hello did not become Ready." }
      : { id: "slow", status: "passed" };
    const strict = { id: "strict", status: "failed", reason: "Function hello did not reach Ready=True." };
    return { attempts: [slow, strict].filter(({ id }) => ids.includes(id)), credentials: [] };
  };
  const silent = { ...subject, role: "operator", program: "p", writesNothing: true };

  const { checks } = await runNullSubject(silent, ["slow", "strict"], {}, run);

  expect(checks.map(({ outcome }) => outcome)).toEqual(["unearned", "failed"]);
  expect(runs).toEqual([
    [["slow", "strict"], "0.2"],
    [["slow"], undefined],
  ]);
});
