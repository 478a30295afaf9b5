// What a baseline says of a run: which entry excuses which miss, and which entries no longer hold.

import { groupBy } from "es-toolkit";
import { USUAL_RUNTIME } from "../contract/runtimes.ts";
import { UsageError } from "../util/errors.ts";
import type { Baseline, BaselineEntry } from "./baseline-schema.ts";
import { hasFailed, isScenario, type Miss, missesOf, partOf, successorsIn } from "./failures.ts";
import { bind } from "./migration/binding.ts";
import type { InvariantResult, Item, ScenarioResult } from "./schema.ts";

/** An entry as it applies to a run. */
export interface Listing {
  entry: BaselineEntry;
  /** As the baseline has it: perhaps under a retired id, or with an old signature. */
  was: BaselineEntry;
  /** For an old entry that stays old: the several misses that have its cause, or none. */
  candidates: Miss[];
}

/** Under `--runtime` an id stands for another function, of which these entries say nothing. */
export function refuseOtherRuntime(
  { file, runtime: own = USUAL_RUNTIME }: Baseline,
  runtime: string = USUAL_RUNTIME,
): void {
  if (own === runtime) return;
  const runs = own === USUAL_RUNTIME ? `without --runtime ${runtime}` : `with --runtime ${own}`;
  throw new UsageError(`the baseline ${file} is for runs ${runs}. Keep a baseline for each runtime`);
}

/** Gives the listings of each item, from one of a baseline's two lists. */
export function listingsFrom(entries: BaselineEntry[], scenarios: ScenarioResult[]): (item: Item) => Listing[] {
  const successorOf = successorsIn(scenarios);
  const byId = new Map(Object.entries(groupBy(entries, ({ id }) => successorOf(id))));
  return (item) =>
    (byId.get(item.id) ?? []).flatMap((was) => {
      const entry = { ...was, id: item.id, ...(was.seenIn && { seenIn: was.seenIn.map(successorOf) }) };
      if (!entry.signatureVersion) return { entry, was, candidates: [] };
      return bind(entry, item).map((binding) => ({ entry: binding.entry, was, candidates: binding.misses }));
    });
}

/** Whether the entry names this cause in this part. A subject that did not start says nothing about any. */
export function lists(entry: BaselineEntry, miss: Miss): boolean {
  if (miss.kind === "not-started" || entry.signature !== miss.signature) return false;
  return (
    entry.signatureVersion === miss.signatureVersion && (Boolean(miss.signatureVersion) || partOf(entry) === miss.part)
  );
}

export function excusesCheck(entry: BaselineEntry, miss: Miss, flaky: boolean): boolean {
  return lists(entry, miss) && (!flaky || entry.intermittent === true);
}

export function excusesViolation(entry: BaselineEntry, miss: Miss, { reach }: InvariantResult): boolean {
  return lists(entry, miss) && (reach !== "scenario" || (entry.seenIn?.includes(miss.scenario ?? "") ?? false));
}

/** Whether what the entry lists was looked at, and held. */
export function isStale(entry: BaselineEntry, item: Item): boolean {
  if (entry.intermittent) return false;
  if (isScenario(item)) {
    // An old entry that names no check may be of any of them.
    const own = item.checks.filter(({ name }) => name === (entry.check ?? name));
    return own.length > 0 && own.every(({ status }) => status === "passed");
  }
  const own = item.violations.filter(({ place }) => place === (entry.place ?? place));
  // A place that shows only a cause which is not listed has not been fixed, as a check with another cause has not.
  return own.every(({ known }) => known && entry.place !== undefined) && isDisproved(entry, item);
}

/** Whether the run would have shown the entry's cause, and did not. The same part may have failed for another. */
export function isDisproved(entry: BaselineEntry, item: Item): boolean {
  if (entry.intermittent || missesOf(item).some((miss) => lists(entry, miss))) return false;
  if (isScenario(item)) {
    const own = item.checks.filter(({ name }) => name === (entry.check ?? name));
    return (
      own.length > 0 &&
      own.every((check) => check.status === "passed" || (hasFailed(check) && check.kind !== "not-started"))
    );
  }
  if (item.reach === "chance" && item.violations.length > 0) return false;
  const checked = new Set(item.checkedIn);
  return checked.size > 0 && !item.unread?.length && (entry.seenIn ?? []).every((id) => checked.has(id));
}
