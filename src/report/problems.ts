// What a reader has to act on, in the order and the groups that every report shows.

import { groupBy } from "es-toolkit";
import type { Owner } from "../contract/failure.ts";
import { type Basis, bases, type Harm } from "../contract/requirement.ts";
import { isScenario } from "../verdict/failures.ts";
import { gates } from "../verdict/judge.ts";
import type { AttemptResult, Item, Results } from "../verdict/schema.ts";
import { type Fault, faultsOf, rankOfHarm, textOf, unmadeChecksOf } from "./faults.ts";
import { decisiveAttempt, promiseOf, remarksOn, staleRemarksOn } from "./wording.ts";

/** In order. */
const GROUPS = {
  down: "A subject did not start",
  missing: "Missing features",
  contract: "Breaks the contract",
  failed: "Failures",
  advice: "Advice, which upstream never promised",
  stale: "Stale baseline entries",
  error: "Errors of a stand-in, the machine or the harness",
};

export interface Problem {
  kind: "missing" | "failed" | "flaky" | "violated" | "stale" | "error";
  group: keyof typeof GROUPS;
  id: string;
  title: string;
  gates: boolean;
  /** Of its worst fault. The first line states the cause. */
  text: string;
  harm?: Harm | undefined;
  owner?: Owner | undefined;
  /** Those that the baseline does not excuse, the worst first. */
  faults: Fault[];
  /** What else a reader needs to know, such as the checks that were blocked. */
  notes: string[];
  /** The id of its row in report.html. */
  anchor?: string;
  basis?: Basis;
  promise?: string;
  rerun?: string;
  attempt?: AttemptResult;
}

/** A problem, told once for all that one event explains: a subject that did not start, or a fault of the machine. */
export type Cause = Problem & { alike: Problem[] };

export interface Group {
  title: string;
  causes: Cause[];
}

export function groupsOf(report: Results): Group[] {
  const byGroup = groupBy(problemsOf(report), ({ group }) => group);
  return Object.entries(GROUPS).flatMap(([group, title]) => {
    const sorted = byGroup[group as Problem["group"]]?.toSorted(worstFirst) ?? [];
    const causes = Object.values(groupBy(sorted, eventOf)).flatMap(([first, ...alike]) =>
      first ? { ...first, alike } : [],
    );
    return causes.length > 0 ? { title, causes } : [];
  });
}

/** Whether it is a subject's failure, and so part of a defect. */
export function isFileable({ kind }: Problem): boolean {
  return kind === "failed" || kind === "flaky" || kind === "violated";
}

function worstFirst(a: Problem, b: Problem): number {
  const rankOfBasis = ({ basis = "expected" }: Problem): number => bases.indexOf(basis);
  return (
    Number(b.gates) - Number(a.gates) || rankOfHarm(a.harm) - rankOfHarm(b.harm) || rankOfBasis(a) - rankOfBasis(b)
  );
}

/** Two checks that saw the same values may well have found two defects, so those are never joined. */
function eventOf({ group, id, anchor, owner, text, faults }: Problem): string {
  if (group === "down") return JSON.stringify([owner, faults[0]?.signature]);
  return JSON.stringify(owner === "machine" && faults.length === 1 ? [owner, text] : [id, anchor]);
}

/** Scenarios that were cut short are left out: the run's own error speaks for them. */
function problemsOf(report: Results): Problem[] {
  const missing = (report.missingFeatures ?? []).map(({ feature: id, reason: text }): Problem => {
    const title = "A feature is missing";
    return { kind: "missing", group: "missing", id, title, gates: true, text, faults: [], notes: [text] };
  });
  const reruns = new Map(report.scenarios.map(({ id, rerun }) => [id, rerun]));
  const problems = [...report.scenarios, ...report.invariants].flatMap((item) => {
    const { id, title } = item;
    const common = { id, title, anchor: isScenario(item) ? id : `invariant:${id}`, gates: gates(report, item) };
    const notes = staleRemarksOn(report, item);
    const stale: Problem = { ...common, kind: "stale", group: "stale", text: notes.join("\n"), faults: [], notes };
    const faulty = faultyOf(report, item, reruns);
    return [...(faulty ? [{ ...common, ...faulty }] : []), ...(notes.length > 0 ? [stale] : [])];
  });
  return [...missing, ...problems];
}

function faultyOf(
  report: Results,
  item: Item,
  reruns: Map<string, string>,
): (Omit<Problem, "id" | "title" | "gates"> & { gates?: true }) | undefined {
  const faults = faultsOf(item).filter(({ status }) => status !== "known-failure");
  const [worst] = faults;
  if (!worst) return undefined;
  const { basis } = item;
  const told = {
    text: textOf(worst),
    owner: worst.owner,
    faults,
    notes: [...(isScenario(item) ? unmadeChecksOf(item) : []), ...remarksOn(report, item)],
    rerun: reruns.get(worst.seenIn?.[0] ?? item.id),
    attempt: isScenario(item) ? decisiveAttempt(item) : undefined,
  };
  if (worst.status === "error") return { ...told, kind: "error", group: "error", gates: true };
  if (worst.kind === "not-started") return { ...told, kind: "failed", group: "down" };
  const kind = !isScenario(item) ? "violated" : item.flaky ? "flaky" : "failed";
  const group = basis === undefined ? "failed" : basis === "advice" ? "advice" : "contract";
  return { ...told, kind, group, harm: worst.harm, basis, promise: promiseOf(item) };
}
