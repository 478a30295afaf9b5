// Which checks and invariants of one scenario end differently on the two sides.

import { uniqBy } from "es-toolkit";
import { type Change, compare } from "../verdict/compare.ts";
import { isScenario } from "../verdict/failures.ts";
import { signatureOf } from "../verdict/signature.ts";
import type { Sample } from "./sample.ts";

export interface CheckDifference {
  /** The same wherever an invariant is violated in one way. */
  key: string;
  /** The same for checks that end otherwise for one cause, so that one scenario can confirm them all. */
  cause: string;
  scenario: string;
  change: Change;
  /** Why it failed on the base. */
  was?: string | undefined;
}

export function checkDifferences(base: Sample, head: Sample): CheckDifference[] {
  // A check that is blocked, or an invariant that no longer applies, only follows from another change.
  const telling = compare(base.results, head.results).changes.filter(({ kind, item }) =>
    isScenario(item) ? kind !== "blocked" : kind !== "stopped" && kind !== "started",
  );
  const differences = telling.map((change) => {
    const { kind, item, part, miss } = change;
    const was = isScenario(item)
      ? base.results.scenarios[0]?.checks.find(({ name }) => name === part)
      : base.results.invariants.find(({ id }) => id === item.id)?.violations.find(({ place }) => place === part);
    const key = JSON.stringify([kind, item.id, part, miss?.signature]);
    const quote = (miss ?? was)?.quote;
    const cause = quote ? JSON.stringify([kind, signatureOf({ cause: quote })]) : key;
    return { key, cause, scenario: head.id, change, was: was?.reason };
  });
  return uniqBy(differences, ({ key }) => key);
}

/** The first line of why the harness, the machine or a stand-in left a scenario without a result. */
export function errorIn({ results }: Sample): string | undefined {
  return results.scenarios[0]?.checks.find(({ status }) => status === "error")?.reason;
}
