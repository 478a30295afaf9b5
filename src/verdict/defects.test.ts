import { describe, expect, test } from "vitest";
import { attempt, checked, listing, miss, NO_LEAK, record, withChecks } from "../../test/support/sample-run.ts";
import type { FailureData } from "../contract/failure.ts";
import { defectsOf } from "./defects.ts";
import { judge } from "./judge.ts";
import type { ListedDefect } from "./listed-defect.ts";
import type { Attempt, RunRecord } from "./results.ts";
import type { Gate } from "./schema.ts";

const OPAQUE: ListedDefect = {
  id: "opaque",
  title: "The Secret is Opaque",
  harm: "outage",
  repository: "knative/func",
  place: "secrets.go",
  cure: "Give it a type.",
  seenWith: ["main"],
  seenWithout: [],
  shownByFix: false,
  shows: [
    { scenario: "format", check: "type", signature: "Opaque", runs: ["main"] },
    { scenario: "handover", check: "main", signature: "refused", runs: ["main"] },
    { invariant: "no-leak", place: "a log", signature: "password", seenIn: ["leaky"], runs: ["main"] },
  ],
};

function defects(attempts: Attempt[], fields: Partial<RunRecord> = {}, gate?: Gate) {
  return defectsOf(judge(record(attempts, { named: ["cli", "operator", "operatorCli"], ...fields }), gate), [OPAQUE]);
}
const fails = (id: string, cause: string, fields: Parameters<typeof miss>[2] = {}) =>
  withChecks(id, miss("main", cause, fields));
const joined = (...attempts: Attempt[]) => defects(attempts).map(({ scenarios }) => scenarios.join());
const format = withChecks("format", miss("type", "Opaque"));

describe("a listed defect", () => {
  test("is one row for all its checks, and still fails the run", () => {
    expect(
      defects([format, fails("handover", "refused", { owner: "operator" }), checked("leaky", "a log")]),
    ).toMatchObject([
      {
        id: "opaque",
        harm: "outage",
        subject: "cli",
        known: true,
        gates: true,
        scenarios: ["format", "handover", "leaky"],
      },
    ]);
  });

  test.each([
    ["scenario", withChecks("other", miss("type", "Opaque"))],
    ["check", withChecks("format", miss("key", "Opaque"))],
    ["cause", withChecks("format", miss("type", "tls"))],
    ["place", checked("leaky", "an event")],
    ["credential", checked("leaky", "a log: token")],
  ])("does not take a failure with another %s", (_, failure) => {
    expect(defects([failure])).toMatchObject([{ known: false }]);
  });

  test("takes the same failure with another runtime", () => {
    expect(defects([withChecks("format-go", miss("type", "Opaque"))])).toMatchObject([{ id: "opaque", known: true }]);
  });

  test("takes a violation in another scenario only if the invariant reaches there", () => {
    const elsewhere = [checked("other", "a log")];
    expect(defects(elsewhere)).toMatchObject([{ id: "opaque" }]);
    expect(defects(elsewhere, { invariants: [{ ...NO_LEAK, reach: "scenario" }] })).toMatchObject([{ known: false }]);
  });

  test.each<[FailureData["owner"], RunRecord["named"], boolean]>([
    ["cli", [], false],
    ["cli", ["operator", "operatorCli"], false],
    ["cli", ["cli"], true],
    ["operator", ["cli", "operator"], false],
    ["operator", ["operatorCli"], false],
    ["operator", ["operator", "operatorCli"], true],
    ["pair", ["operator"], false],
    ["pair", ["cli"], true],
  ])("is never the reference's: a failure of %s, with %j named", (owner, named, known) => {
    expect(defects([fails("handover", "refused", { owner })], { named })).toMatchObject([{ known }]);
  });
});

describe("new failures", () => {
  test("are not joined by their values, even within a scenario", () => {
    const twice = withChecks("c", miss("one", "1 != 0"), miss("two", "1 != 0"));
    expect(joined(fails("a", "1 != 0"), fails("b", "1 != 0"), twice)).toEqual(["a", "b", "c", "c"]);
  });

  test("are joined by one subject's quoted error, if the builds failed alike", () => {
    const quote = "pod hello-x7k2q failed";
    expect(
      joined(
        fails("a", "deploy 1", { quote }),
        fails("b", "build 1", { quote: "pod hello-bz94d failed" }),
        fails("c", "deploy 1", { quote, owner: "operator" }),
        fails("d", "deploy 1", { quote, buildError: "401" }),
      ),
    ).toEqual(["a,b", "c", "d"]);
  });

  test("are joined by a crash only if its frame is the same", () => {
    const quote = "panic: nil pointer";
    const crashes = (id: string, command: string, frame: string): Attempt => {
      const failure: FailureData = { owner: "cli", kind: "miss", reason: quote, cause: `${quote} in ${frame}` };
      const invariants = [{ id: "no-crash", violations: [{ place: `func ${command}`, failure }] }];
      return attempt(id, { checks: [miss("main", `2: ${quote}`, { quote })], invariants });
    };
    const frameless = [fails("d", quote, { quote }), fails("e", quote, { quote })];
    expect(
      joined(
        crashes("a", "deploy", "load"),
        crashes("b", "build", "load"),
        crashes("c", "deploy", "list"),
        ...frameless,
      ),
    ).toEqual(["a,b", "c", "d", "e"]);
  });

  test("are joined by an invariant's place", () => {
    expect(joined(checked("a", "an event"), checked("b", "an event: token"), checked("c", "a label"))).toEqual([
      "a,b",
      "c",
    ]);
  });

  test("keep their id whatever else ran", () => {
    const [a, b] = [fails("a", "x", { quote: "no such flag" }), fails("b", "y", { quote: "no such flag" })];
    expect(new Set([[a], [b], [b, a, attempt("c")]].map((run) => defects(run)[0]?.id))).toEqual(
      new Set(["new-f90d1de2"]),
    );
  });

  test("are two if attempts fail one check for two causes", () => {
    expect(joined(fails("a", "late"), fails("a", "crashed"), fails("a", "late"))).toEqual(["a", "a"]);
  });
});

test("new defects come first, then the worst, and what a baseline excuses is known", () => {
  const run = [
    format,
    fails("old", "leak", { harm: "security" }),
    fails("typo", "odd", { harm: "cosmetic" }),
    fails("loss", "gone", { harm: "data-loss" }),
    fails("broken", "no disk", { owner: "machine", kind: "error" }),
  ];
  const found = defects(run, {}, listing([{ id: "old", check: "main", signature: "leak" }]));
  expect(found.map(({ scenarios, known, gates }) => [...scenarios, known, gates])).toEqual([
    ["loss", false, true],
    ["typo", false, true],
    ["old", true, false],
    ["format", true, true],
  ]);
});
