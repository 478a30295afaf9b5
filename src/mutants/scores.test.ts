import { expect, test } from "vitest";
import { encodeRecord } from "../record/storage.ts";
import { referenceCatalogue } from "../run/catalogue.ts";
import { invariants } from "../scenario/invariants/invariants.ts";
import { mutantNames, mutatedSources, readMutant, readMutants } from "../subjects/mutant.ts";
import { exitCodeOfScores, formatScores, parseKiller, scoreMutant, scoresOf } from "./scores.ts";

const mutant = (name, ...killedBy) => ({ name, defect: "d", killedBy, edits: [] });
const miss = (kind = "miss") => ({ status: "failed", failure: { kind, reason: "wrong reply" } });
const attempt = (fields) => ({ id: "s", status: "failed", checks: [miss()], record: "", invariants: [], ...fields });
const logged = (entry) => attempt({ record: encodeRecord([entry]) });

test.each([
  ["a failure", attempt({}), "killed", 0],
  ["a pass", attempt({ status: "passed", checks: [] }), "missed", 1],
  ["a skip", attempt({ status: "skipped", checks: [] }), "missed", 1],
  ["an operator that does not start", attempt({ checks: [miss("not-started")] }), "crashed", 1],
  ["a typo in the edit", logged({ source: "operator", text: "secrt is not defined" }), "crashed", 1],
  ["a typo in a command", logged({ source: "exit", args: ["run"], stdout: "", stderr: "TypeError" }), "crashed", 1],
  [
    "a broken function",
    logged({ source: "exit", stdout: "", stderr: "TypeError\n  at f (/.func/runs/1/index.js)" }),
    "killed",
    0,
  ],
  [
    "a function's noise",
    logged({ source: "container", container: "pod/user-container", text: "TypeError" }),
    "killed",
    0,
  ],
  ["an environment error", attempt({ status: "error", checks: [{ ...miss("error"), status: "error" }] }), "error", 3],
])("%s counts as it should", (_name, given, outcome, exitCode) => {
  const result = scoreMutant(mutant("m", "s"), [given]);
  expect(result.checks[0].outcome).toBe(outcome);
  expect(exitCodeOfScores(scoresOf([result], [], []))).toBe(exitCode);
});

test("an invariant kills only by its own violation", () => {
  const broken = attempt({
    status: "passed",
    checks: [],
    invariants: [
      { id: "i", violations: [miss()] },
      { id: "j", violations: [] },
    ],
  });
  expect(scoreMutant(mutant("m", "i@s", "j@s", "s"), [broken]).killedBy).toEqual(["i"]);
});

test("a mutant that could not be tried is an error, and no survivor", () => {
  const text = formatScores(scoresOf([scoreMutant(mutant("m", "s"), [], "mutant m no longer applies")], [], []));
  expect(text).toContain("m  ERROR");
  expect(text).toContain("0 killed, 0 survived, 1 in error");
});

test("a scenario is unproven unless it killed a mutant or one that was not run claims it", () => {
  const [ran, notRun] = [mutant("ran", "s", "missed"), mutant("not-run", "later")];
  const result = scoreMutant(ran, [attempt({}), attempt({ id: "missed", status: "passed", checks: [] })]);
  expect(scoresOf([result], [ran, notRun], ["s", "missed", "later", "none"]).unproven).toEqual(["missed", "none"]);
});

test.each(await mutantNames())("mutant %s applies, and names what exists", async (name) => {
  const shipped = await readMutant(name);
  const scenarios = (await referenceCatalogue()).map(({ id }) => id);
  await expect(mutatedSources(shipped)).resolves.toBeDefined();
  for (const { id, scenario } of shipped.killedBy.map(parseKiller)) {
    expect(scenarios).toContain(scenario);
    if (id !== scenario) expect(invariants.map((invariant) => invariant.id)).toContain(id);
  }
});

test("every scenario that judges a subject, and every invariant, is claimed by a mutant", async () => {
  const all = await readMutants();
  const ids = [
    ...(await referenceCatalogue()).filter(({ judges }) => !judges.includes("environment")),
    ...invariants,
  ].map(({ id }) => id);
  expect(scoresOf([], all, ids).unproven).toEqual([]);
});
