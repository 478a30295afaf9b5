import { blamesSubject, type FailureData } from "../../contract/failure.ts";
import { type Harm, LATE_CHECK, MAIN_CHECK } from "../../contract/requirement.ts";
import type { Feature } from "../../subjects/features.ts";
import { firstError } from "../../util/errors.ts";
import type { CheckOutcome } from "../../verdict/results.ts";

export interface CheckOptions {
  /** The scenario's by default. */
  harm?: Harm | undefined;
  /** Without one of these features, it is skipped. */
  needs?: Feature[] | undefined;
  /** The names of earlier checks. Unless they have all passed, it is blocked. */
  after?: string | string[] | undefined;
}

/** What the checks need of their scenario. */
export interface Surroundings {
  harm: Harm;
  /** Aborted when no further check can be made. */
  signal: AbortSignal;
  whySkipped(needs: Feature[]): string | undefined;
  /** Says whose fault a thrown error is and what led to it, given when the check began. */
  explain(check: Pick<CheckOutcome, "name" | "harm">, thrown: unknown, since: number): Promise<FailureData>;
  onOutcome(outcome: CheckOutcome): void;
}

/** One scenario's checks, with a result for each. */
export class Checks {
  readonly outcomes: CheckOutcome[] = [];
  readonly #surroundings: Surroundings;
  readonly #begun = new Set<string>();

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  /** Runs a named check. It throws only for a mistake in the scenario, or when the scenario cannot go on. */
  async run(name: string, options: CheckOptions, claim: () => unknown): Promise<boolean> {
    const { signal, whySkipped } = this.#surroundings;
    const { harm = this.#surroundings.harm, needs = [], after = [] } = options;
    signal.throwIfAborted();
    if ([MAIN_CHECK, LATE_CHECK].includes(name) || this.#begun.has(name))
      throw new Error(`two checks have the name "${name}"`);
    this.#begun.add(name);
    const unmet = [after]
      .flat()
      .map((earlier) => this.#outcomeOf(earlier))
      .find(({ status }) => status !== "passed");
    const lack = whySkipped(needs) ?? (unmet?.status === "skipped" ? unmet.reason : undefined);
    if (lack) return this.#add({ name, harm, status: "skipped", reason: lack });
    if (unmet) return this.#add({ name, harm, status: "blocked", reason: `"${unmet.name}" did not pass` });

    const since = Date.now();
    try {
      await claim();
    } catch (error) {
      // What ends the whole scenario is not this check's own, and goes to the main one.
      signal.throwIfAborted();
      return this.#miss(name, harm, error, since);
    }
    signal.throwIfAborted();
    return this.#add({ name, harm, status: "passed" });
  }

  /** Runs the scenario's body, which is its main check. */
  async runMain(body: () => Promise<void>): Promise<boolean> {
    const { harm, signal } = this.#surroundings;
    const since = Date.now();
    try {
      await body();
      signal.throwIfAborted();
    } catch (error) {
      return this.#miss(MAIN_CHECK, harm, signal.aborted ? signal.reason : error, since);
    }
    return this.#add({ name: MAIN_CHECK, harm, status: "passed" });
  }

  hasFailed(): boolean {
    return this.outcomes.some(({ status }) => status === "failed");
  }

  allHeld(): boolean {
    return this.outcomes.every(({ failure }) => !failure);
  }

  /** For what goes wrong around the body. It takes the place of the main check's pass, and stands beside its miss. */
  overrule(failure: FailureData): void {
    const isTold = (told?: FailureData): boolean => told?.kind === failure.kind && told.cause === failure.cause;
    if (this.outcomes.some(({ name, failure }) => name === LATE_CHECK || (name === MAIN_CHECK && isTold(failure))))
      return;
    const at = this.outcomes.findIndex(({ name }) => name === MAIN_CHECK);
    const hasMissed = this.outcomes[at]?.failure !== undefined;
    if (at >= 0 && !hasMissed) this.outcomes.splice(at, 1);
    this.#add(missed(hasMissed ? LATE_CHECK : MAIN_CHECK, this.#surroundings.harm, failure));
  }

  /** For passes that turn out to show nothing. */
  withdrawPasses(status: "blocked" | "skipped", reason: string, names?: string[]): void {
    const passes = this.outcomes.filter(
      (outcome) => outcome.status === "passed" && (names?.includes(outcome.name) ?? true),
    );
    for (const outcome of passes) Object.assign(outcome, { status, reason });
  }

  async #miss(name: string, harm: Harm, thrown: unknown, since: number): Promise<boolean> {
    return this.#add(missed(name, harm, await this.#surroundings.explain({ name, harm }, firstError(thrown), since)));
  }

  #add(outcome: CheckOutcome): boolean {
    this.outcomes.push(outcome);
    this.#surroundings.onOutcome(outcome);
    return outcome.status === "passed";
  }

  #outcomeOf(name: string): CheckOutcome {
    const found = this.outcomes.find((outcome) => outcome.name === name);
    if (!found) throw new Error(`no check named "${name}" has ended before the one that comes after it`);
    return found;
  }
}

function missed(name: string, harm: Harm, failure: FailureData): CheckOutcome {
  return { name, harm, status: blamesSubject(failure.owner) ? "failed" : "error", failure };
}
