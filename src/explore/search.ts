// Plays cases, and turns their misses into findings: one for each cause, each with a shortest history.

import { isEqual, uniqBy } from "es-toolkit";
import type { History } from "../scenario/history/model.ts";
import { choicesIn, essential, includesAll, pairsIn } from "./choices.ts";
import { steeredAround } from "./edits.ts";
import type { Known } from "./known.ts";
import { shrink } from "./shrink.ts";
import { gistOf, type Miss, type Player, type Trial } from "./trial.ts";

/**
 * This many cases are under way, so that a long one leaves no core idle. Each is steered by what the cases before
 * those have shown, whatever the timing.
 */
const WINDOW = 16;

export interface Found {
  trial: Trial;
  miss: Miss;
  known: Known | undefined;
  /** False if it did not miss again when its history was played once more. */
  recurs: boolean;
  /** The numbers of the cases that showed it. */
  cases: Set<number>;
}

export interface Helpers {
  play: Player;
  knownAs(miss: Miss): Known | undefined;
  say(line: string): void;
}

export class Search {
  readonly found: Found[] = [];
  readonly errors = new Set<string>();
  /** Those of the histories as they were played, after steering. */
  readonly pairs = new Set<string>();
  cases = 0;
  readonly #helpers: Helpers;
  /** The choices that make a step fail, so that it would hide what else it has to show. */
  readonly #avoided: string[][] = [];
  readonly #abridging: Promise<void>[] = [];

  constructor(helpers: Helpers) {
    this.#helpers = helpers;
  }

  async run(histories: Iterator<History, never>, count: number): Promise<void> {
    const running: Promise<Trial[]>[] = [];
    let started = 0;
    try {
      for (let number = 1; number <= count; number++) {
        for (; started < count && running.length < WINDOW; started++) {
          const trials = this.#playAround(histories.next().value, [...this.#avoided]);
          // Its turn to be looked at may come later.
          trials.catch(() => {});
          running.push(trials);
        }
        await this.#conclude((await running.shift()) ?? [], number, count);
      }
    } finally {
      await Promise.allSettled([...running, ...this.#abridging]);
    }
  }

  /** Plays a case, and then again without each known defect that has stopped it. */
  async #playAround(history: History, avoided: string[][]): Promise<Trial[]> {
    const steered = steeredAroundAll(history, avoided);
    if (steered.steps.length === 0) return [];
    const trial = await this.#helpers.play(steered);
    for (const error of trial.errors) this.errors.add(error);
    for (const pair of pairsIn(steered)) this.pairs.add(pair);
    const more = [...avoided, ...trial.misses.flatMap((miss) => this.#obstaclesIn(miss))];
    const isStopped = !isEqual(steeredAroundAll(steered, more), steered);
    return [trial, ...(isStopped ? await this.#playAround(steered, more) : [])];
  }

  /** Once a known defect has stopped a step, all listed ways to that are avoided. */
  #obstaclesIn(miss: Miss): string[][] {
    const patterns = (miss.blocks && this.#helpers.knownAs(miss)?.defect.explored) || [];
    return patterns.filter(({ check, when }) => check === miss.aspect && when.length > 0).map(({ when }) => when);
  }

  async #conclude(trials: Trial[], number: number, count: number): Promise<void> {
    if (trials.length > 0) this.cases++;
    const shown = new Set<Found>();
    // The list grows while a new finding is in the way.
    for (const [at, trial] of trials.entries()) {
      for (const miss of trial.misses) shown.add(await this.#place(trial, miss));
      const isStopped = at === trials.length - 1 && trial.misses.some(({ blocks }) => blocks);
      if (isStopped && !isEqual(steeredAroundAll(trial.history, this.#avoided), trial.history)) {
        trials.push(...(await this.#playAround(trial.history, [...this.#avoided])));
      }
    }
    for (const found of shown) found.cases.add(number);
    const names = [...shown].map(({ known, miss }) => known?.defect.id ?? `NEW (${miss.aspect})`);
    const outcome =
      trials.length > 0 ? names.join(", ") || "holds" : "left out, as nothing of it avoids what was found";
    this.#helpers.say(`Case ${number} of ${count}: ${outcome}`);
  }

  /** Resolves with the finding that the miss belongs to, which may be a new one. */
  async #place(trial: Trial, miss: Miss): Promise<Found> {
    const known = this.#helpers.knownAs(miss);
    for (const choices of this.#obstaclesIn(miss)) this.#avoid(choices);
    const earlier = this.#causeOf(miss, known);
    if (earlier) return earlier;
    if (known) {
      const found = { trial, miss, known, recurs: true, cases: new Set<number>() };
      // Nothing waits for this. If the run ends first, the longer history stays.
      this.#abridging.push(this.#abridge(found, known).catch(() => {}));
      this.found.push(found);
      return found;
    }

    const found = await this.#shrink(trial, miss);
    if (found.recurs && miss.blocks) this.#avoid(essential(found.miss.choices));
    // Two long histories may shrink to the same short one.
    const same = this.#causeOf(found.miss, known);
    if (!same) this.found.push(found);
    return same ?? found;
  }

  #causeOf(miss: Miss, known: Known | undefined): Found | undefined {
    const explains = (found: Found): boolean =>
      found.recurs && gistOf(found.miss) === gistOf(miss) && includesAll(miss.choices, essential(found.miss.choices));
    return this.found.find((found) => (known ? found.known?.defect === known.defect : !found.known && explains(found)));
  }

  #avoid(choices: string[]): void {
    if (!this.#avoided.some((earlier) => includesAll(choices, earlier))) this.#avoided.push(choices);
  }

  async #shrink(trial: Trial, miss: Miss): Promise<Found> {
    let tries = 0;
    const isSame = (other: Miss): boolean => gistOf(other) === gistOf(miss) && !this.#helpers.knownAs(other);
    let best: Pick<Found, "trial" | "miss"> | undefined;
    const stillFails = async (history: History): Promise<boolean> => {
      this.#helpers.say(`Shrinking a miss of "${miss.part}": try ${++tries}`);
      const again = await this.#replay(history, isSame);
      best = again ?? best;
      return again !== undefined;
    };
    const soFar = (recurs: boolean): Found => ({ trial, miss, ...best, known: undefined, recurs, cases: new Set() });
    try {
      const shortest = await shrink(trial.history, miss, stillFails);
      if (!best) await stillFails(shortest);
      return soFar(best !== undefined);
    } catch (error) {
      // The run has ended, and nothing has cleared this miss.
      this.found.push(soFar(true));
      throw error;
    }
  }

  /** The list says what brings a known defect about, so its history is shrunk on paper and played once. */
  async #abridge(found: Found, { defect, when }: Known): Promise<void> {
    if (when.length === 0) return;
    const makesChoices = (history: History): boolean => includesAll(choicesIn(history).at(-1) ?? [], when);
    const shortest = await shrink(found.trial.history, found.miss, makesChoices);
    Object.assign(found, await this.#replay(shortest, (other) => this.#helpers.knownAs(other)?.defect === defect));
  }

  async #replay(history: History, isSame: (miss: Miss) => boolean): Promise<Pick<Found, "trial" | "miss"> | undefined> {
    const trial = await this.#helpers.play(history);
    const miss = trial.misses.find(isSame);
    return miss && { trial, miss };
  }
}

function steeredAroundAll(history: History, avoided: string[][]): History {
  const once = avoided.reduce(steeredAround, history);
  return isEqual(once, history) ? history : steeredAroundAll(once, avoided);
}

/** Misses that were seen once and never again may be many of one kind. */
export const unsteadyIn = (found: Found[]): Found[] =>
  uniqBy(
    found.filter(({ recurs }) => !recurs),
    ({ miss }) => gistOf(miss),
  );
