// A failed check and a violation are judged alike. Each is one cause in one part: a check, or a place.

import type { BaselineEntry } from "./baseline-schema.ts";
import type { CheckResult, FailureResult, Item, ScenarioResult } from "./schema.ts";

export interface Miss extends Partial<FailureResult> {
  /** The name of the check, or the place of the violation. */
  part: string;
  signature: string;
  /** For a violation: where it was seen. */
  scenario?: string;
}

export function isScenario(item: Item): item is ScenarioResult {
  return "attempts" in item;
}

export function hasFailed({ status }: { status: string }): boolean {
  return status === "failed" || status === "known-failure";
}

export function didNotStart({ attempts }: ScenarioResult): boolean {
  return attempts.some(({ checks }) => checks.some(({ kind }) => kind === "not-started"));
}

export function missOf({ name, signature = "", ...failure }: CheckResult): Miss {
  return { ...failure, part: name, signature };
}

/** In all attempts, or all scenarios. */
export function missesOf(item: Item): Miss[] {
  if (isScenario(item)) return item.attempts.flatMap(({ checks }) => checks.filter(hasFailed).map(missOf));
  return item.violations.map((violation) => ({ ...violation, part: violation.place }));
}

export function partOf({ check, place }: Pick<BaselineEntry, "check" | "place">): string | undefined {
  return check ?? place;
}

/** The same for all that are one cause in one part. */
export function keyOf({ part, signature }: Miss): string {
  return JSON.stringify([part, signature]);
}

/** The entry that lists a miss. One from a report of version 1 has no part to name. */
export function entryFor(item: Item, { part, signature, signatureVersion }: Miss): BaselineEntry {
  if (signatureVersion) return { id: item.id, signature, signatureVersion };
  return { id: item.id, [isScenario(item) ? "check" : "place"]: part, signature };
}

/** Gives the id under which a scenario runs now. */
export function successorsIn(scenarios: Pick<ScenarioResult, "id" | "replaces">[]): (id: string) => string {
  const successors = new Map(scenarios.flatMap(({ id, replaces = [] }) => replaces.map((retired) => [retired, id])));
  for (const { id } of scenarios) successors.delete(id);
  return (id) => successors.get(id) ?? id;
}
