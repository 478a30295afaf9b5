// All that is known of one scenario on both sides. Further runs take differences away.

import type { Entry } from "../record/entries.ts";
import { decodeRecord } from "../record/storage.ts";
import { type CheckDifference, checkDifferences, errorIn } from "./check-differences.ts";
import { courseOf, within } from "./course.ts";
import { differencesBetween, type FactDifference, isMadeAnew, stands } from "./fact-differences.ts";
import type { Facts } from "./facts/fact.ts";
import { factsOf } from "./facts/index.ts";
import { type Sample, versionsOf } from "./sample.ts";

export type Side = "base" | "head";

export class Trial {
  readonly id: string;
  readonly durationMs: number;
  readonly runs: Record<Side, number> = { base: 0, head: 0 };
  facts: FactDifference[] = [];
  checks: CheckDifference[] = [];
  /** Differences that a further run has contradicted. */
  readonly unsteady: CheckDifference[] = [];
  readonly madeAnew: FactDifference[] = [];
  /** Why a side has no result yet. */
  readonly errors: Partial<Record<Side, string>> = {};
  readonly #first: Partial<Record<Side, Sample>> = {};
  /** A check ended one side's first run before the other's. */
  #hasParted = false;
  #hasStartedAnew = false;
  #factsOf: (sample: Sample) => Facts = () => new Map();

  constructor(base: Sample, head: Sample) {
    this.id = head.id;
    this.durationMs = Math.max(...[base, head].map(({ results }) => results.scenarios[0]?.durationMs ?? 0));
    this.add("base", base);
    this.add("head", head);
  }

  add(side: Side, sample: Sample): void {
    const error = errorIn(sample);
    if (error !== undefined) {
      this.errors[side] = error;
      return;
    }
    this.runs[side]++;
    this.#first[side] ??= sample;
    const { base, head } = this.#first;
    if (!base || !head) return;
    if (this.runs[side] === 1) this.#compare(base, head);
    else this.#test(side, sample, side === "base" ? checkDifferences(sample, head) : checkDifferences(base, sample));
    if (!this.#hasParted || this.checks.length > 0 || this.#hasStartedAnew) return;
    // The first run ended early by chance, and so hid all that comes later.
    this.#hasStartedAnew = true;
    this.#first[side] = sample;
    Object.assign(this.runs, { base: 1, head: 1 });
    this.#compare(side === "base" ? sample : base, side === "head" ? sample : head);
  }

  #compare(base: Sample, head: Sample): void {
    this.checks = checkDifferences(base, head);
    if (!base.record || !head.record) return;
    const [before, after] = [decodeRecord(base.record), decodeRecord(head.record)];
    const [one, other] = [courseOf(before), courseOf(after)];
    const shared = (entries: Entry[]): Entry[] => within(within(entries, one), other);
    const hasParted = this.checks.length > 0 && [before, after].some((all) => shared(all).length < all.length);
    this.#hasParted = hasParted;
    // Images and files are listed at the end, so they are of all that a side went on to do.
    const comparable = (entries: Entry[]): Entry[] =>
      hasParted ? shared(entries).filter(({ source }) => source !== "files" && source !== "image") : entries;
    const versions = [...versionsOf(base), ...versionsOf(head)];
    this.#factsOf = ({ record }): Facts => factsOf(comparable(decodeRecord(record)), versions);
    const [old, now] = [factsOf(comparable(before), versions), factsOf(comparable(after), versions)];
    this.facts = differencesBetween(this.id, old, now);
  }

  #test(side: Side, sample: Sample, checks: CheckDifference[]): void {
    const holds = ({ key }: CheckDifference): boolean => checks.some((again) => again.key === key);
    this.unsteady.push(...this.checks.filter((check) => !holds(check)));
    this.checks = this.checks.filter(holds);
    if (this.facts.length === 0) return;
    const facts = this.#factsOf(sample);
    for (const { key, seen } of this.facts) seen[side].push(facts.get(key)?.value);
    this.madeAnew.push(...this.facts.filter(isMadeAnew));
    this.facts = this.facts.filter(stands);
  }
}
