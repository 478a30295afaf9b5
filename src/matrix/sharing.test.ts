import { expect, test } from "vitest";
import { attempt, failed, record } from "../../test/support/sample-run.ts";
import { define } from "../scenario/engine/definition.ts";
import { inRunningOrder, SharedResults } from "./sharing.ts";

const scenario = (id, judges, needs = []) => define("a", id, { title: "", level: "must", judges, needs });
const SCENARIOS = [
  scenario("cli", ["cli"]),
  scenario("sync", ["cli"], ["operator:repository"]),
  scenario("op", ["operator"]),
  scenario("builds", ["operator"], ["operator:builds"]),
  scenario("rebuild", ["operator", "operatorCli"]),
  scenario("any", "subjects"),
  scenario("platform", "environment"),
];
const PASSES = SCENARIOS.map(({ id }) => attempt(id));

const setting = (cli, operator, { present = ["operator:repository", "operator:builds"], ...more } = {}) => ({
  pairing: { cli, operator },
  subjects: { features: { present }, fields: ["spec.repository.branch"], whyUnavailable: {}, ...more },
  environment: { features: [] },
});
function loan(attempts, from, to, fields = {}) {
  const shared = new SharedResults(SCENARIOS);
  shared.keep(from, record(attempts, fields));
  return shared.lend(to);
}
const lent = (...args) => loan(...args).attempts.map(({ id }) => id);

test("a result goes to the pairings that have the subject that it judges", () => {
  expect(lent(PASSES, setting("a", "x"), setting("a", "y"))).toEqual(["cli", "sync", "platform"]);
  expect(lent(PASSES, setting("a", "x"), setting("b", "x"))).toEqual(["op", "platform"]);
  expect(lent(PASSES, setting("a", "x"), setting("b", "y"))).toEqual(["platform"]);
});

test("but not to one that would skip it, nor what a CLI wrote for one CRD to another", () => {
  expect(lent(PASSES, setting("a", "x"), setting("a", "y", { present: [] }))).toEqual(["cli", "platform"]);
  const fields = ["spec.repository.revision"];
  expect(lent(PASSES, setting("a", "x"), setting("a", "y", { fields }))).toEqual(["cli", "platform"]);
});

const both = { tookPart: ["operator", "operatorCli"] };
const leak = { invariants: [{ id: "no-leak", violation: "leaked" }] };
test.each([
  ["a skip", [attempt("op", { status: "skipped" })], "func-ref", false],
  ["an error", [attempt("op", { status: "error" })], "func-ref", false],
  ["an operator that did not start", [failed("op", "The operator did not start")], "func-ref", false],
  ["a failure of the operator alone", [failed("op", "no", { tookPart: ["operator"] })], "a", true],
  ["a failure beside the reference", [failed("op", "no", both)], "func-ref", true],
  ["a failure in which another CLI took part", [failed("op", "no", both)], "a", false],
  ["a violation in which another CLI took part", [attempt("op", { ...both, ...leak })], "a", false],
  ["a flaky one in which another CLI took part", [attempt("op", both), failed("op", "no", both)], "a", false],
])("%s is shared or run again", (_, attempts, cli, isShared) => {
  expect(lent(attempts, setting(cli, "x"), setting("b", "x"))).toEqual(isShared ? ["op"] : []);
});

test("nothing is taken from a run that was cut short, nor a failure from beside a mutant", () => {
  expect(lent(PASSES, setting("a", "x"), setting("b", "x"), { error: "the environment failed" })).toEqual([]);
  expect(lent([failed("op", "no", both)], setting("func-ref", "x", { mutant: "m" }), setting("b", "x"))).toEqual([]);
});

test("a shared result says where it ran, brings its credentials, and vouches only for its own subject", () => {
  const invariants = [
    { id: "status", judges: ["operator"] },
    { id: "leak", judges: ["cli", "operator"] },
  ];
  const ran = attempt("cli", { tookPart: ["cli", "operator"], invariants: [{ id: "status" }, { id: "leak" }] });
  expect(loan([ran], setting("a", "x"), setting("a", "y"), { invariants, credentials: ["hunter2"] })).toMatchObject({
    attempts: [{ sharedFrom: { cli: "a", operator: "x" }, tookPart: ["cli"], invariants: [{ id: "leak" }] }],
    credentials: ["hunter2"],
  });
});

test("each subject meets the reference first", () => {
  const pairings = ["a", "func-ref"].flatMap((cli) =>
    ["x", "func-ref-operator"].map((operator) => ({ cli, operator })),
  );
  expect(inRunningOrder(pairings)).toEqual([3, 1, 2, 0].map((index) => pairings[index]));
});
