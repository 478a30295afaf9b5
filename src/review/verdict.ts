// From the scenarios' trials to what a review says.

import { uniq } from "es-toolkit";
import { factsOfBoth } from "../report/comparison.ts";
import type { Finding, Review } from "../report/review/review.ts";
import { didNotStart, isScenario } from "../verdict/failures.ts";
import type { Results } from "../verdict/schema.ts";
import { changesIn } from "./changes.ts";
import { nameOf, outcomesOf } from "./outcomes.ts";
import type { Selected } from "./selection.ts";
import type { Trial } from "./trial.ts";

export interface Compared {
  trials: Trial[];
  /** Absent if it did not run. */
  base?: Results | undefined;
  head?: Results | undefined;
  error?: string | undefined;
  notes: string[];
}

export function summarize(compared: Compared, { untested, notes }: Selected, startedAt: number): Review {
  const { trials, base, head } = compared;
  const none: Finding[] = [];
  const outcomes =
    base && head
      ? outcomesOf(
          trials.flatMap(({ checks }) => checks),
          base,
          head,
        )
      : undefined;
  const { regressions = none, fixes = none } = outcomes ?? {};
  const upset = trials.filter(({ checks }) => checks.length > 0).map(({ id }) => id);
  const changes = [
    ...(outcomes?.changes ?? []),
    ...changesIn(
      trials.flatMap(({ facts }) => facts),
      upset,
    ),
  ];
  const error = compared.error ?? (regressions.length === 0 ? whyNoVerdict(compared) : undefined);
  const found = regressions.length > 0 ? "regressed" : fixes.length + changes.length > 0 ? "changed" : "same";
  return {
    verdict: error === undefined ? found : "error",
    error,
    ran:
      head?.scenarios
        .filter(({ attempts }) => attempts.some(({ status }) => status !== "skipped"))
        .map(({ id }) => id) ?? [],
    ...{ regressions, fixes, changes, untested },
    unsteady: uniq(
      trials.flatMap(({ unsteady }) => unsteady.filter(({ change }) => isScenario(change.item)).map(nameOf)),
    ),
    notes: [...notes, ...compared.notes],
    facts: base && head ? factsOf(base, head) : [],
    startedAt: new Date(startedAt).toISOString(),
    durationMs: Date.now() - startedAt,
  };
}

/** Silence must not pass for no change where nothing could be compared. */
function whyNoVerdict({ trials, base, head }: Compared): string | undefined {
  if (base?.scenarios.some(didNotStart)) return "a subject of the base did not start. Its report says why";
  if (head?.scenarios.every(({ status }) => status === "skipped")) return "every scenario was skipped on both sides";
  const unfinished = trials.find(({ runs }) => runs.base === 0 || runs.head === 0);
  if (!unfinished) return undefined;
  const { id, errors } = unfinished;
  return `${id} has no result on the ${errors.head === undefined ? "base" : "change"}: ${errors.head ?? errors.base}`;
}

function factsOf(base: Results, head: Results): Review["facts"] {
  // A stored base has run more scenarios, and its baseline plays no part.
  const own = (side: Results): Results => ({ ...side, notTested: undefined, baseline: undefined });
  return factsOfBoth(own(base), own(head)).map(({ label, text }) => [label, text]);
}
