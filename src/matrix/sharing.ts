// Which results of one pairing also stand for another, so that they are not run again.

import { isSubjectDown } from "../contract/failure.ts";
import type { EnvironmentInfo } from "../environments/environment.ts";
import type { Execution } from "../run/run.ts";
import type { Definition } from "../scenario/engine/definition.ts";
import { skipReason } from "../subjects/features.ts";
import { REFERENCE } from "../subjects/reference.ts";
import type { Subjects } from "../subjects/subjects.ts";
import type { Attempt } from "../verdict/results.ts";
import type { Pairing } from "./pairings.ts";

/** Whose requirement something is. */
export type Side = "cli" | "operator" | "pair" | "environment";

export function sideOf(judges: readonly Definition["judges"][number][] = []): Side {
  const [only] = judges;
  // The operator's CLI is the row's CLI, but only ever at work for that operator.
  return only && only !== "operatorCli" && judges.length === 1 ? only : "pair";
}

/** A pairing with its subjects installed. */
export interface Setting {
  pairing: Pairing;
  subjects: Subjects;
  environment: EnvironmentInfo;
}

/** What a pairing takes over from earlier ones. */
export type Loan = Pick<Execution, "attempts" | "credentials">;

/** Pairings with the reference come first, because a failure beside it can only be the other subject's. */
export function inRunningOrder<T extends Pairing>(pairings: T[]): T[] {
  const others = ({ cli, operator }: T): number =>
    Number(cli !== REFERENCE.cli) + Number(operator !== REFERENCE.operator);
  return pairings.toSorted((a, b) => others(a) - others(b));
}

export class SharedResults {
  readonly #scenarios: Definition[];
  readonly #kept = new Map<string, Loan>();

  constructor(scenarios: Definition[]) {
    this.#scenarios = scenarios;
  }

  /** The results that stand for this pairing, among the scenarios that it would not skip. */
  lend(setting: Setting): Loan {
    const loans = this.#scenarios
      .filter(({ needs }) => !skipReason(needs, setting.subjects, setting.environment))
      .flatMap((scenario) => this.#kept.get(keyOf(scenario, setting)) ?? []);
    return {
      attempts: loans.flatMap(({ attempts }) => attempts),
      credentials: [...new Set(loans.map(({ credentials }) => credentials))].flat(),
    };
  }

  /** Takes what a pairing has run itself. */
  keep(setting: Setting, { attempts, credentials, invariants, error }: Execution): void {
    if (error !== undefined) return;
    const { cli, operator } = setting.pairing;
    for (const scenario of this.#scenarios) {
      const side = sideOf(scenario.judges);
      const own = attempts.filter(({ id }) => id === scenario.id);
      if (side === "pair" || own.length === 0 || !own.every((attempt) => standsAlone(attempt, side, setting))) continue;
      // What was seen of the other subject says nothing about the one that takes its place.
      const concerns = (id: string): boolean =>
        invariants.some((info) => info.id === id && info.judges?.includes(side));
      const shared = own.map((attempt) => ({
        ...attempt,
        sharedFrom: { cli, operator },
        tookPart: attempt.tookPart?.filter((role) => role === side),
        invariants: attempt.invariants.filter(({ id }) => concerns(id)),
      }));
      this.#kept.set(keyOf(scenario, setting), { attempts: shared, credentials });
    }
  }
}

/** Equal for the pairings that may share a result. */
function keyOf({ id, judges, needs }: Definition, { pairing, subjects }: Setting): string {
  // A CLI that writes Functions can be right for one CRD and wrong for the next.
  const crd = needs.some((feature) => feature.startsWith("operator:")) ? subjects.fields.toSorted() : [];
  const { cli, operator } = pairing;
  // An operator decides whether to build by what its CLI tells it.
  const driven = needs.includes("operator:builds") && cli;
  const dependsOn = { cli: [cli, crd], operator: [operator, driven], pair: [cli, operator], environment: [] };
  return JSON.stringify([id, dependsOn[sideOf(judges)]]);
}

/** Whether an outcome is the judged subject's own doing. */
function standsAlone(attempt: Attempt, side: Side, { pairing, subjects }: Setting): boolean {
  const { status, reason = "", tookPart = [], invariants } = attempt;
  if (status === "skipped" || status === "error" || isSubjectDown(reason)) return false;
  if (status === "passed" && invariants.every(({ violation }) => violation === undefined)) return true;
  const partnerIsReference = side === "cli" ? pairing.operator === REFERENCE.operator : pairing.cli === REFERENCE.cli;
  return tookPart.every((role) => role === side) || (partnerIsReference && subjects.mutant === undefined);
}
