// What a reader has to act on, in the order and the groups that every report shows.

import { didNotStart } from "../contract/failure.ts";
import type { Basis } from "../contract/requirement.ts";
import { firstLine, groupBy } from "../util/text.ts";
import { gates } from "../verdict/judge.ts";
import type { AttemptResult, Item, Results } from "../verdict/schema.ts";
import { decisiveAttempt, explain, isStale, promiseOf, remarksOn } from "./wording.ts";

/** In order. Within the contract and within advice, no invariant stands above a scenario. */
const GROUPS = {
  down: "A subject did not start",
  missing: "Missing features",
  documented: "Breaks the contract: documented",
  expected: "Breaks the contract: expected",
  failed: "Failures",
  "documented invariant": "Breaks the contract: documented invariants",
  "expected invariant": "Breaks the contract: expected invariants",
  "failed invariant": "Violated invariants",
  advice: "Advice, which upstream never promised",
  "advice invariant": "Advice: invariants",
  stale: "Stale baseline entries",
  error: "Errors of the environment or the harness",
};

export interface Problem {
  kind: "missing" | "failed" | "flaky" | "violated" | "stale" | "error";
  group: keyof typeof GROUPS;
  id: string;
  title: string;
  gates: boolean;
  /** The first line states the cause. */
  text: string;
  /** Equal for problems that have one cause. */
  cause: string;
  /** The id of its row in report.html. */
  anchor?: string;
  basis?: Basis;
  promise?: string;
  location?: string;
  rerun?: string;
  attempt?: AttemptResult;
}

/** A problem, told once for all in its group that have the same cause. */
export type Cause = Problem & { alike: Problem[] };

export interface Group {
  title: string;
  causes: Cause[];
}

export function groupsOf(report: Results): Group[] {
  const byGroup = groupBy(problemsOf(report), ({ group }) => group);
  return Object.entries(GROUPS).flatMap(([group, title]) => {
    const gatingFirst = byGroup.get(group)?.toSorted((a, b) => Number(b.gates) - Number(a.gates)) ?? [];
    const causes = [...groupBy(gatingFirst, ({ cause }) => cause).values()].flatMap(([first, ...alike]) =>
      first ? { ...first, alike } : [],
    );
    return causes.length > 0 ? { title, causes } : [];
  });
}

/** Whether `report issue` has anything to say about it. */
export function isFileable(kind: Problem["kind"]): boolean {
  return kind === "failed" || kind === "flaky" || kind === "violated";
}

/** Scenarios that were cut short are left out: the run's own error speaks for them. */
function problemsOf(report: Results): Problem[] {
  const missing = (report.missingFeatures ?? []).map(({ feature: id, reason: text }): Problem => {
    return { kind: "missing", group: "missing", id, title: "A feature is missing", gates: true, text, cause: id };
  });
  const items = [...report.scenarios.filter(({ attempts }) => attempts.length > 0), ...report.invariants];
  return [...missing, ...items.flatMap((item) => problemOf(report, item) ?? [])];
}

function problemOf(report: Results, item: Item): Problem | undefined {
  const { id, title, status, basis } = item;
  const anchor = "attempts" in item ? id : `invariant:${id}`;
  const common = { id, title, anchor, gates: status === "error" || gates(report, item), cause: id };
  if (isStale(report, item))
    return { ...common, kind: "stale", group: "stale", text: remarksOn(report, item).join("\n") };
  if (status !== "failed" && status !== "error") return undefined;

  const text = explain(report, item);
  const broken = { ...common, text, basis, promise: promiseOf(item) };
  if (!("attempts" in item)) {
    const where = item.violations.find(({ known }) => !known)?.scenario;
    const rerun = report.scenarios.find((scenario) => scenario.id === where)?.rerun;
    return { ...broken, kind: "violated", group: `${basis ?? "failed"} invariant`, rerun };
  }
  const attempt = decisiveAttempt(item);
  const ran = { rerun: item.rerun, location: attempt?.location, attempt };
  if (status === "error") return { ...common, ...ran, kind: "error", group: "error", text, cause: text };
  const cause = causeOf(item.signature ?? "", attempt?.wording ?? firstLine(text));
  if (didNotStart(item)) return { ...common, kind: "failed", group: "down", text, cause, rerun: item.rerun };
  const kind = item.flaky ? "flaky" : "failed";
  return { ...broken, ...ran, kind, group: basis ?? "failed", cause: `${kind} ${cause}` };
}

/** A signature as short as `false` or `exit 1` is shared by unrelated scenarios, so then the reasons must agree too. */
function causeOf(signature: string, wording: string): string {
  return signature.length >= 32 ? signature : `${signature}\n${wording}`;
}
