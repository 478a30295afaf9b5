import { expect, test } from "vitest";
import { attempt, record } from "../../test/support/sample-run.ts";
import { define } from "../scenario/engine/definition.ts";
import { SharedResults } from "./sharing.ts";

const scenario = (id, judges, needs = []) => define("a", id, { title: "", level: "must", judges, needs });
const SCENARIOS = [
  scenario("cli", ["cli"]),
  scenario("sync", ["cli"], ["operator:repository"]),
  scenario("op", ["operator"]),
  scenario("rebuild", ["operator", "operatorCli"]),
  scenario("any", []),
  scenario("platform", "environment"),
];
const PASSES = SCENARIOS.map(({ id, judges }) => ({
  ...attempt(id),
  involved: judges.filter((role) => role !== "environment"),
}));

const setting = (cli, operator, { present = ["operator:repository", "operator:latest-middleware"], ...more } = {}) => ({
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

const checks = (...more) => ({ checks: [{ status: "passed" }, ...more] });
const missed = (kind) => ({ status: "failed", ...checks({ status: "failed", failure: { kind } }) });
test.each([
  ["a skip", [{ status: "skipped" }], false],
  ["an error", [{ status: "error" }], false],
  ["a skipped check", [checks({ status: "skipped" })], false],
  ["an operator that did not start", [missed("not-started")], false],
  ["a failure of the operator alone", [missed("miss")], true],
  ["a pass in which the reference's CLI took part", [{ involved: ["operator", "operatorCli"] }], false],
  ["a pass whose record does not say who took part", [{ involved: undefined }], false],
  ["a repeat in which the CLI once took part", [{}, { involved: ["cli", "operator"] }], false],
])("%s is shared or run again", (_, changes, isShared) => {
  const attempts = changes.map((change) => ({ ...attempt("op"), involved: ["operator"], ...change }));
  expect(lent(attempts, setting("func-ref", "x"), setting("b", "x"))).toEqual(isShared ? ["op"] : []);
});

test("nothing is taken from a run that was cut short", () => {
  expect(lent(PASSES, setting("a", "x"), setting("b", "x"), { error: "the environment failed" })).toEqual([]);
});

test("a shared result says where it ran, brings its credentials, and vouches only for its own subject", () => {
  const invariants = [
    { id: "status", judges: ["operator"] },
    { id: "leak", judges: ["cli", "operator"] },
  ];
  const ran = attempt("cli", { involved: ["cli"], invariants: [{ id: "status" }, { id: "leak" }] });
  expect(loan([ran], setting("a", "x"), setting("a", "y"), { invariants, credentials: ["hunter2"] })).toMatchObject({
    attempts: [{ sharedFrom: { cli: "a", operator: "x" }, invariants: [{ id: "leak" }] }],
    credentials: ["hunter2"],
  });
});
