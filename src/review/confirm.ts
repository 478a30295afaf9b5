// Runs scenarios again until each difference has held up or been contradicted.

import { clamp, groupBy, maxBy, minBy, sortBy, sumBy } from "es-toolkit";
import { isScenario } from "../verdict/failures.ts";
import { errorIn } from "./check-differences.ts";
import { changeOf } from "./fact-differences.ts";
import type { Sample } from "./sample.ts";
import type { Side, Trial } from "./trial.ts";

/**
 * In how many runs of each side a difference must show. An even race survives n runs once in 2^(2n-1) times, so what
 * timing can decide takes the most. What many scenarios show, and none has contradicted, takes the fewest.
 */
const RUNS = { timed: 5, steady: 3, widespread: 2 };
const WIDESPREAD = 5;
/** Scenarios mostly wait, and two cores make about this many runs at once. So a few are repeated in the time of one. */
const AT_ONCE = 8;
/** Runs that are made together meet the same load. In several turns, load would have to follow the sides to mislead. */
const PER_TURN = 2;

export type RunAgain = (side: Side, ids: string[], times: number) => Promise<Sample[]>;

interface Doubt {
  change: string;
  trial: Trial;
  isTimed: boolean;
}

/** Only the `sides` that can run are run. */
export async function confirm(trials: Trial[], sides: Side[], runAgain: RunAgain): Promise<void> {
  const runsOf = ({ runs }: Trial): number => Math.min(...sides.map((side) => runs[side]));
  const atFirst = groupBy(doubtsIn(trials), ({ change }) => change);
  const failed = new Set<Trial>();
  for (;;) {
    dropMadeAnew(trials);
    /** How many runs of each side a scenario is to have. */
    const wanted = new Map<Trial, number>();
    const groups = Object.entries(groupBy(doubtsIn(trials), ({ change }) => change));
    // The rarest first, since the scenario that must run for one may well show the common ones too.
    for (const [change, same] of sortBy(groups, [([, all]) => all.length])) {
      const showing = new Set(same.map(({ trial }) => trial));
      const isContradicted = (atFirst[change] ?? []).some(({ trial }) => !showing.has(trial));
      const isTimed = isContradicted || same.some((doubt) => doubt.isTimed);
      const needed =
        !isContradicted && showing.size >= WIDESPREAD ? RUNS.widespread : RUNS[isTimed ? "timed" : "steady"];
      if ([...showing].some((trial) => runsOf(trial) >= needed)) continue;
      const usable = [...showing].filter((trial) => !failed.has(trial));
      const best = usable.find((trial) => wanted.has(trial)) ?? minBy(usable, ({ durationMs }) => durationMs);
      // Once one scenario has shown it to be chance, each has to speak for itself.
      for (const trial of isContradicted ? usable : best ? [best] : [])
        wanted.set(trial, Math.max(wanted.get(trial) ?? 0, needed));
    }
    if (wanted.size === 0) return;

    // Most differences are chance, which a run or two of either side shows. So the sides take turns.
    const lackOf = (side: Side, trial: Trial): number => Math.max(0, (wanted.get(trial) ?? 0) - trial.runs[side]);
    const side = maxBy(sides, (each) => sumBy([...wanted.keys()], (trial) => lackOf(each, trial))) ?? "head";
    const due = [...wanted.keys()].filter((trial) => lackOf(side, trial) > 0);
    const most = Math.min(PER_TURN, Math.max(...due.map((trial) => lackOf(side, trial))));
    const ids = due.map(({ id }) => id);
    const samples = await runAgain(side, ids, clamp(Math.floor(AT_ONCE / due.length), 1, most));
    for (const trial of due) {
      const own = samples.filter(({ id }) => id === trial.id);
      for (const sample of own) trial.add(side, sample);
      if (own.every((sample) => errorIn(sample) !== undefined)) failed.add(trial);
    }
  }
}

function doubtsIn(trials: Trial[]): Doubt[] {
  return trials.flatMap((trial) => [
    // An invariant sees whatever a subject happened to do before the scenario ended.
    ...trial.checks.map(({ cause, change }) => ({ change: cause, trial, isTimed: !isScenario(change.item) })),
    ...trial.facts.map((difference) => ({
      change: changeOf(difference),
      trial,
      // Beside a check that ends otherwise, it decides no verdict.
      isTimed: Boolean(difference.fact.isTimed) && trial.checks.length === 0,
    })),
  ]);
}

/** A field of the base that is new in every run of one scenario is so in the others too. */
function dropMadeAnew(trials: Trial[]): void {
  const fieldOf = (difference: Trial["facts"][number]): string =>
    JSON.stringify([difference.fact.topic, difference.fact.path]);
  const random = new Set(trials.flatMap(({ madeAnew }) => madeAnew.map(fieldOf)));
  for (const trial of trials)
    trial.facts = trial.facts.filter((each) => !each.before || !each.after || !random.has(fieldOf(each)));
}
