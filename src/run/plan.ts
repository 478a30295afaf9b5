import type { Env } from "../process/group.ts";
import { readBaseline } from "../report/baseline-file.ts";
import type { Display } from "../report/display.ts";
import { checkChoice } from "../subjects/choice.ts";
import { surveyPrograms } from "../subjects/counting.ts";
import { checkDebugging } from "../subjects/debugging.ts";
import { readSubjectConfig, userSecretsOf } from "../subjects/descriptor.ts";
import { patienceFactor } from "../subjects/patience.ts";
import { pinnedReleases, SubjectFetcher } from "../subjects/releases/fetcher.ts";
import type { FetchedChoice } from "../subjects/subjects.ts";
import { unlessMisuse } from "../util/errors.ts";
import { refuseOtherRuntime } from "../verdict/baseline.ts";
import type { Gate } from "../verdict/schema.ts";
import { checkFeatures, type PlanOptions } from "./options.ts";
import type { Target } from "./target.ts";

/** What the runs of one command have in common. */
export interface Surroundings {
  target: Target;
  env: Env;
  display: Display;
  /** Aborted by an interrupt. */
  signal?: AbortSignal | undefined;
}

/** Which subjects are to run, where, and how they are judged. */
export interface Plan extends Surroundings {
  /** As the user gave them, but with each release pinned. */
  options: PlanOptions;
  choice: FetchedChoice;
  gate: Gate;
  /** Known before any subject has started, since one that does not start may print them. */
  userSecrets: string[];
  /** Why these subjects cannot run, such as a download that failed. Such a plan still gets its report. */
  obstacle?: Error | undefined;
}

export async function planRun(options: PlanOptions, surroundings: Surroundings): Promise<Plan> {
  const [plan] = await planRuns([options], surroundings);
  return plan;
}

/** A plan for each set of options. Bad usage in any is thrown before anything is fetched or started. */
export async function planRuns<const All extends readonly PlanOptions[]>(
  all: All,
  surroundings: Surroundings,
): Promise<{ [Index in keyof All]: Plan }> {
  const { target, env, display, signal } = surroundings;
  patienceFactor(env);
  const plans: Plan[] = [];
  for (const options of all) plans.push(await check(options, surroundings));

  const fetcher = new SubjectFetcher({ kind: target.kind, env, display, signal });
  for (const plan of plans.filter(({ obstacle }) => !obstacle)) {
    try {
      plan.choice = await fetcher.fetch(plan.choice);
      plan.options = { ...plan.options, ...pinnedReleases(plan.choice) };
      const { debug } = plan.options;
      if (debug !== undefined) plan.choice.debugging = await checkDebugging(debug, plan.choice, env);
      const { uncovered = [] } = plan.choice.coverage ? await surveyPrograms(plan.choice) : {};
      for (const { flag } of uncovered) display.line(`${flag} was not built with -cover, so it gives no coverage`);
    } catch (error) {
      plan.obstacle = unlessMisuse(error);
    }
  }
  if (target.running) display.line(`Using the ${target.kind} environment "${target.name}", which is already up`);
  return plans as { [Index in keyof All]: Plan };
}

async function check(options: PlanOptions, surroundings: Surroundings): Promise<Plan> {
  const { level, profile, require = [], coverage, operatorPerScenario } = options;
  checkFeatures(require);
  const baseline = options.baseline === undefined ? undefined : await readBaseline(options.baseline);
  if (baseline) refuseOtherRuntime(baseline, options.runtime);
  const checked = await checkChoice(options, surroundings.target.kind, surroundings.env).catch(unlessMisuse);
  return {
    ...surroundings,
    options,
    gate: { baseline, level, profile, require },
    userSecrets: userSecretsOf(await readSubjectConfig(options.config)),
    ...(checked instanceof Error
      ? { choice: options, obstacle: checked }
      : { choice: { ...checked, coverage, operatorPerScenario } }),
  };
}
