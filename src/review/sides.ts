// Runs both sides of a review, and runs again what differs.

import { conclude } from "../run/conclude.ts";
import { type Executed, execute } from "../run/execute.ts";
import type { Plan } from "../run/plan.ts";
import { scopeOf } from "../run/scope.ts";
import { plural } from "../util/text.ts";
import { judge } from "../verdict/judge.ts";
import type { Report } from "../verdict/schema.ts";
import { confirm, type RunAgain } from "./confirm.ts";
import { isHabitOfBoth, outcomesOf } from "./outcomes.ts";
import { samplesIn, samplesOfEach } from "./sample.ts";
import type { Selected } from "./selection.ts";
import { type StoredBase, whyAnother } from "./stored-base.ts";
import { type Side, Trial } from "./trial.ts";
import type { Compared } from "./verdict.ts";

const NAMES = { base: "base", head: "change" };
/** As many as two cores run at once. */
const FIRST_WAVE = 6;

/** With `bail`, the change runs in waves, and no further than the first regression that holds up. */
export async function compareSides(
  plans: Record<Side, Plan>,
  { scenarios, reusesBase }: Selected,
  stored: StoredBase,
  bail = false,
): Promise<Compared> {
  const { display } = plans.head;
  if (scenarios.length === 0) return { trials: [], notes: [] };
  const run = (side: Side, some: Selected["scenarios"]): Promise<Executed> => {
    display.line(`\nThe ${NAMES[side]}: ${plural(some.length, "scenario")}`);
    return execute(plans[side], scopeOf(some));
  };
  const base = (reusesBase && stored.report) || (await conclude(plans.base, await run("base", scenarios)));
  if (base.error !== undefined) return { trials: [], notes: [], base, error: `the base did not finish: ${base.error}` };
  const ids = scenarios.map(({ id }) => id);
  const before = await samplesIn(base, ids);

  let error: string | undefined;
  const runAgain: RunAgain = async (side, again, repeat) => {
    if (error !== undefined) return [];
    const times = repeat > 1 ? `, ${repeat} times` : "";
    display.line(`\nConfirming on the ${NAMES[side]}: ${plural(again.length, "scenario")}${times}`);
    const plan = { ...plans[side], options: { ...plans[side].options, repeat } };
    const record = await execute(plan, scopeOf(scenarios.filter(({ id }) => again.includes(id))));
    // Only what has been judged is free of credentials.
    const judged = judge(record, plan.gate);
    error = judged.error ?? (side === "base" ? whyAnother(base, judged) : undefined);
    return error === undefined ? samplesOfEach(record, plan.gate) : [];
  };
  const sides: Side[] = stored.choice ? ["base", "head"] : ["head"];
  const trials: Trial[] = [];
  const hasRegressed = async (head: Report): Promise<boolean> => {
    const isRegression = ({ checks }: Trial): boolean => outcomesOf(checks, base, head).regressions.length > 0;
    await confirm(trials.filter(isRegression), sides, runAgain);
    return trials.some(isRegression);
  };

  const left = [...scenarios];
  let record: Executed | undefined;
  for (let size = bail ? FIRST_WAVE : left.length; ; size *= 3) {
    const wave = left.splice(0, size);
    record = joined(record, await run("head", wave));
    if (record.error !== undefined) break;
    const head = judge(record, plans.head.gate);
    const waveIds = wave.map(({ id }) => id);
    for (const after of await samplesIn(head, waveIds))
      trials.push(...before.filter(({ id }) => id === after.id).map((sample) => new Trial(sample, after)));
    // These would not be reported, so nothing runs again for them.
    for (const trial of trials) trial.checks = trial.checks.filter((check) => !isHabitOfBoth(check, base, head));
    if (left.length === 0 || (await hasRegressed(head)) || error !== undefined) break;
  }
  const head = await conclude(plans.head, record);
  if (head.error !== undefined) return { trials: [], notes: [], base, head, error: head.error };
  await confirm(trials, sides, runAgain);

  const isUnconfirmed = !stored.choice && trials.some(({ facts, checks }) => facts.length + checks.length > 0);
  const notes = [
    left.length > 0 && `It stopped early, and left ${plural(left.length, "scenario")} that may show more.`,
    isUnconfirmed &&
      `The base did not run again, since ${stored.whyGone}. So a change may be chance in its stored run.`,
  ];
  return { trials, base, head, error, notes: notes.filter((note) => note !== false) };
}

function joined(earlier: Executed | undefined, later: Executed): Executed {
  if (!earlier) return later;
  return {
    ...later,
    startedAt: earlier.startedAt,
    durationMs: later.startedAt + later.durationMs - earlier.startedAt,
    selected: [...earlier.selected, ...later.selected],
    selectedOverall: [...earlier.selectedOverall, ...later.selectedOverall],
    attempts: [...earlier.attempts, ...later.attempts],
    credentials: [...earlier.credentials, ...later.credentials],
    unusedRights: later.unusedRights?.filter((right) => earlier.unusedRights?.includes(right)),
  };
}
