// Which results of one pairing also stand for another, so that they are not run again.

import { type Side, sideOf } from "../contract/sides.ts";
import type { EnvironmentInfo } from "../environments/environment.ts";
import { type Definition, runtimeOf } from "../scenario/engine/definition.ts";
import { skipReason } from "../subjects/features.ts";
import { withRuntime } from "../subjects/runtime-support.ts";
import type { Subjects } from "../subjects/subjects.ts";
import type { Attempt, RunRecord } from "../verdict/results.ts";
import type { Pairing } from "./pairings.ts";

/** A pairing with its subjects installed. */
export interface Setting {
  pairing: Pairing;
  subjects: Subjects;
  environment: EnvironmentInfo;
}

/** What a pairing takes over from earlier ones. */
export type Loan = Pick<RunRecord, "attempts" | "credentials">;

export class SharedResults {
  readonly #scenarios: Definition[];
  readonly #kept = new Map<string, Loan>();

  constructor(scenarios: Definition[]) {
    this.#scenarios = scenarios;
  }

  /** The results that stand for this pairing, among the scenarios that it would not skip. */
  lend(setting: Setting): Loan {
    const loans = this.#scenarios
      .filter((scenario) => {
        const subjects = withRuntime(setting.subjects, runtimeOf(scenario, setting.subjects.runtime));
        return !skipReason(scenario.needs, subjects, setting.environment);
      })
      .flatMap((scenario) => this.#kept.get(keyOf(scenario, setting)) ?? []);
    return {
      attempts: loans.flatMap(({ attempts }) => attempts),
      credentials: [...new Set(loans.map(({ credentials }) => credentials))].flat(),
    };
  }

  /** Takes what a pairing has run itself. */
  keep(setting: Setting, { attempts, credentials, invariants, error }: RunRecord): void {
    if (error !== undefined) return;
    const { cli, operator } = setting.pairing;
    for (const scenario of this.#scenarios) {
      const side = sideOf(scenario.judges);
      const own = attempts.filter(({ id }) => id === scenario.id);
      if (side === "pair" || own.length === 0 || !own.every((attempt) => standsAlone(attempt, side))) continue;
      // What was seen of the other subject says nothing about the one that takes its place.
      const concerns = (id: string): boolean =>
        invariants.some((info) => info.id === id && info.judges?.includes(side));
      const shared = own.map((attempt) => ({
        ...attempt,
        sharedFrom: { cli, operator },
        invariants: attempt.invariants.filter(({ id }) => concerns(id)),
      }));
      this.#kept.set(keyOf(scenario, setting), { attempts: shared, credentials });
    }
  }
}

/** Equal for the pairings that may share a result. */
function keyOf({ id, judges, needs }: Definition, { pairing: { cli, operator }, subjects }: Setting): string {
  // A CLI that writes Functions can be right for one CRD and wrong for the next.
  const crd = needs.some((feature) => feature.startsWith("operator:")) ? subjects.fields.toSorted() : [];
  const dependsOn = { cli: [cli, crd], operator: [operator], pair: [cli, operator], environment: [] };
  return JSON.stringify([id, dependsOn[sideOf(judges)]]);
}

/** Whether the record shows that no other subject took part, and another pairing could make no further check. */
function standsAlone({ status, involved, checks }: Attempt, side: Side): boolean {
  if (status === "skipped" || status === "error" || !involved?.every((role) => role === side)) return false;
  return checks.every(({ status, failure }) => status !== "skipped" && (!failure || failure.kind === "miss"));
}
