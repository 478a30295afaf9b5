// Runs the same scenarios on a base and on a change, and says what differs.

import { join, resolve } from "node:path";
import { writeBaseline } from "../report/baseline-file.ts";
import { claimReportDir } from "../report/claim.ts";
import type { Review } from "../report/review/review.ts";
import { writeReview } from "../report/review/store.ts";
import { type BaseOptions, sidesOf } from "../run/base.ts";
import { conclude } from "../run/conclude.ts";
import { execute } from "../run/execute.ts";
import type { PlanOptions } from "../run/options.ts";
import { type Plan, planRuns, type Surroundings } from "../run/plan.ts";
import { type ScopeOptions, scopeOf } from "../run/scope.ts";
import { findTarget, hold, howToRemove } from "../run/target.ts";
import { UsageError } from "../util/errors.ts";
import { plural } from "../util/text.ts";
import type { Report } from "../verdict/schema.ts";
import { confirm } from "./confirm.ts";
import { type Sample, samplesIn, samplesOfEach } from "./sample.ts";
import { type Selected, selectScenarios } from "./selection.ts";
import { openBase, type StoredBase, whyAnother } from "./stored-base.ts";
import { type Side, Trial } from "./trial.ts";
import { type Compared, summarize } from "./verdict.ts";

export interface ReviewOptions extends PlanOptions, ScopeOptions, BaseOptions {
  reportDir: string;
  baseReport?: string | undefined;
  /** The text of a unified diff. */
  diff?: string | undefined;
  failOnChange?: boolean | undefined;
}

/** The change's own report goes into the report directory, and the base's into `base` there. */
export async function runReview(options: ReviewOptions, surroundings: Omit<Surroundings, "target">): Promise<Review> {
  const { env, display } = surroundings;
  const { reportDir, baseReport } = options;
  const startedAt = Date.now();
  refuseMisuse(options);
  const sides = sidesOf(options);
  await using target = hold(await findTarget(options, env));
  const stored: StoredBase =
    baseReport === undefined ? { choice: sides.base } : await openBase(baseReport, target, sides.base, sides.head);
  const selected = await selectScenarios(options, stored, env);
  const baseDir = join(reportDir, "base");
  if (baseReport !== undefined && !selected.reusesBase && resolve(baseReport) === resolve(baseDir))
    throw new UsageError(`the base has to run again, which would replace ${baseReport}. Give another --report-dir`);
  await using _claim = await claimReportDir(reportDir, { writes: "review", reads: baseReport ? [baseReport] : [] });
  await using _baseClaim = selected.reusesBase ? undefined : await claimReportDir(baseDir);

  // A base that cannot run again still gets a plan, which is never carried out.
  const baseOptions = { ...sides.base, ...(stored.choice ?? sides.head), baseline: undefined, reportDir: baseDir };
  // An operator that is shared logs and lists otherwise, so both sides run as the stored base did.
  const { operatorPerScenario } = stored.report?.environment ?? {};
  const [base, head] = await planRuns(
    [
      { ...baseOptions, operatorPerScenario },
      { ...sides.head, operatorPerScenario },
    ],
    { ...surroundings, target },
  );
  for (const note of selected.notes) display.line(note);
  const compared = await compareSides({ base, head }, selected, stored);

  const review = summarize(compared, selected, startedAt);
  // Written while the environment is still up, so that nothing about its removal can lose it.
  await writeReview(review, reportDir);
  if (options.writeBaseline !== undefined && compared.head)
    await writeBaseline(options.writeBaseline, compared.head, head.gate.baseline);
  if (options.keep && compared.head?.features) display.line(`The environment is still up. ${howToRemove(target)}`);
  return review;
}

function refuseMisuse(options: ReviewOptions): void {
  const { baseReport, reportDir, diff } = options;
  if (diff !== undefined && baseReport === undefined)
    throw new UsageError("--diff needs --base-report, with the directory of a `run --coverage` of the base");
  if (baseReport !== undefined && resolve(baseReport) === resolve(reportDir))
    throw new UsageError(`the review would replace the base in ${baseReport}. Give another --report-dir`);
}

async function compareSides(plans: Record<Side, Plan>, selected: Selected, stored: StoredBase): Promise<Compared> {
  const { scenarios, reusesBase, scope } = selected;
  const { display } = plans.head;
  if (scenarios.length === 0) return { trials: [], notes: [] };
  const runOnce = async (side: Side): Promise<Report> => {
    display.line(`\nThe ${side === "base" ? "base" : "change"}: ${plural(scenarios.length, "scenario")}`);
    return conclude(plans[side], await execute(plans[side], scope));
  };
  const base = (reusesBase && stored.report) || (await runOnce("base"));
  if (base.error !== undefined) return { trials: [], notes: [], base, error: `the base did not finish: ${base.error}` };
  const ids = scenarios.map(({ id }) => id);
  const before = await samplesIn(base, ids);
  const head = await runOnce("head");
  if (head.error !== undefined) return { trials: [], notes: [], base, head, error: head.error };
  const trials = (await samplesIn(head)).flatMap((after) =>
    before.filter(({ id }) => id === after.id).map((sample) => new Trial(sample, after)),
  );

  let error: string | undefined;
  const runAgain = async (side: Side, again: string[], repeat: number): Promise<Sample[]> => {
    if (error !== undefined) return [];
    const times = repeat > 1 ? `, ${repeat} times` : "";
    display.line(
      `\nConfirming on the ${side === "base" ? "base" : "change"}: ${plural(again.length, "scenario")}${times}`,
    );
    const plan = { ...plans[side], options: { ...plans[side].options, repeat } };
    const record = await execute(plan, scopeOf(scenarios.filter(({ id }) => again.includes(id))));
    error = record.error ?? (side === "base" ? whyAnother(base, record) : undefined);
    return error === undefined ? samplesOfEach(record, plan.gate) : [];
  };
  await confirm(trials, stored.choice ? ["base", "head"] : ["head"], runAgain);
  const isUnconfirmed = !stored.choice && trials.some(({ facts, checks }) => facts.length + checks.length > 0);
  const unconfirmed = `The base did not run again, since ${stored.whyGone}. So a change may be chance in its stored run.`;
  return { trials, base, head, error, notes: isUnconfirmed ? [unconfirmed] : [] };
}
