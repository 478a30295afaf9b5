// Runs the same scenarios on a base and on a change, and says what differs.

import { join, resolve } from "node:path";
import { writeBaseline } from "../report/baseline-file.ts";
import { claimReportDir } from "../report/claim.ts";
import type { Review } from "../report/review/review.ts";
import { writeReview } from "../report/review/store.ts";
import { type BaseOptions, sidesOf } from "../run/base.ts";
import type { PlanOptions } from "../run/options.ts";
import { planRuns, type Surroundings } from "../run/plan.ts";
import type { ScopeOptions } from "../run/scope.ts";
import { findTarget, hold, howToRemove } from "../run/target.ts";
import { UsageError } from "../util/errors.ts";
import { selectScenarios } from "./selection.ts";
import { compareSides } from "./sides.ts";
import { openBase, type StoredBase } from "./stored-base.ts";
import { summarize } from "./verdict.ts";

export interface ReviewOptions extends PlanOptions, ScopeOptions, BaseOptions {
  reportDir: string;
  baseReport?: string | undefined;
  /** The text of a unified diff. */
  diff?: string | undefined;
  failOnChange?: boolean | undefined;
  bail?: boolean | undefined;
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
  const compared = await compareSides({ base, head }, selected, stored, options.bail);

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
