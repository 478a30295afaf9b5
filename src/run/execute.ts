import type { Reporter } from "vitest/node";
import type { EnvironmentInfo } from "../environments/environment.ts";
import type { Outcome } from "../scenario/engine/attempt.ts";
import type { Subjects } from "../subjects/subjects.ts";
import { messageOf } from "../util/errors.ts";
import { isKnownFailure } from "../verdict/judge.ts";
import { infoOf, type RunRecord } from "../verdict/results.ts";
import { filesOf, type Listed } from "./catalogue.ts";
import { crashOf, outcomesOf, testsRunIn } from "./outcomes.ts";
import type { Plan } from "./plan.ts";
import { runCommand } from "./rerun.ts";
import { Run } from "./run.ts";
import type { Scope } from "./scope.ts";
import { openVitest } from "./vitest.ts";

/** Picks the scenarios that are still to run, once it is known what the subjects and the environment have. */
export type Narrow = (subjects: Subjects, environment: EnvironmentInfo) => Listed[];

/**
 * Runs shipped scenarios, and resolves with what happened. Only bad usage is thrown, since it leaves nothing to report.
 * For several runs on one environment, give their plans a target from `hold`.
 */
export async function execute(plan: Plan, scope: Scope, narrow?: Narrow): Promise<RunRecord> {
  // The environment starts while vitest loads.
  const run = new Run(plan);
  const ran = await runScenarios(run, scope, narrow).catch((error) => run.fail(messageOf(error)));
  // Removing the environment can fail too.
  await run[Symbol.asyncDispose]();
  const { selected, selectedOverall, shard } = scope;
  return {
    ...run.record(ran ?? []),
    ...{ selected: selected.map(infoOf), selectedOverall, shard },
    rerun: runCommand(plan.options),
  };
}

async function runScenarios(run: Run, scope: Scope, narrow?: Narrow): Promise<Outcome[]> {
  const { display, gate, options, obstacle, signal } = run.plan;
  if (obstacle || signal?.aborted) return [];
  const progress: Reporter = {
    onUserConsoleLog: ({ content }) => display.line(content.trimEnd()),
    onTestCaseResult: (test) => {
      const { outcome } = test.meta();
      if (outcome) display.result(outcome.attempt, isKnownFailure(outcome.attempt, outcome.credentials, gate.baseline));
    },
  };
  const vitest = await openVitest(progress);
  try {
    const { funcConformance: context } = await run.ready;
    const scenarios = (context && narrow?.(context.subjects, context.environment)) ?? scope.selected;
    if (scenarios.length === 0) return [];
    display.scenarios(scenarios.length * (options.repeat ?? 1));
    const project = vitest.getRootProject();
    project.provide("funcConformanceFiles", filesOf(scenarios));
    await run.provideTo(
      project,
      scenarios.map(({ id }) => id),
    );
    const { testModules, unhandledErrors } = await vitest.start();
    await run.endRound(crashOf(testModules, unhandledErrors));
    return outcomesOf(testsRunIn(testModules));
  } finally {
    await vitest.close();
  }
}
