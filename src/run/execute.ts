import type { Reporter } from "vitest/node";
import { Collector } from "../coverage/collector.ts";
import type { Coverage } from "../coverage/coverage.ts";
import type { EnvironmentInfo } from "../environments/environment.ts";
import type { Outcome } from "../scenario/engine/attempt.ts";
import type { Subjects } from "../subjects/subjects.ts";
import { messageOf } from "../util/errors.ts";
import { isKnownFailure } from "../verdict/judge.ts";
import { infoOf, type RunRecord } from "../verdict/results.ts";
import { filesOf, type Listed } from "./catalogue.ts";
import { madeWith } from "./origin.ts";
import { crashOf, outcomesOf, testsRunIn } from "./outcomes.ts";
import type { Plan } from "./plan.ts";
import { runCommand } from "./rerun.ts";
import { Run } from "./run.ts";
import type { Scope } from "./scope.ts";
import { openVitest } from "./vitest.ts";

/** Picks the scenarios that are still to run, once it is known what the subjects and the environment have. */
export type Narrow = (subjects: Subjects, environment: EnvironmentInfo) => Listed[];

export interface Executed extends RunRecord {
  coverage?: Coverage | undefined;
}

interface Ran {
  outcomes: Outcome[];
  coverage?: Coverage | undefined;
}

/**
 * Runs shipped scenarios, and resolves with what happened. Only bad usage is thrown, since it leaves nothing to report.
 * For several runs on one environment, give their plans a target from `hold`.
 */
export async function execute(plan: Plan, scope: Scope, narrow?: Narrow): Promise<Executed> {
  // The environment starts while vitest loads.
  const run = new Run(plan);
  const origin = await madeWith(plan);
  const ran = await runScenarios(run, scope, narrow).catch((error) => run.fail(messageOf(error)));
  // Removing the environment can fail too.
  await run[Symbol.asyncDispose]();
  const { selected, selectedOverall, shard } = scope;
  const record = run.record(ran?.outcomes ?? []);
  return {
    ...record,
    ...{ selected: selected.map(infoOf), selectedOverall, shard },
    rerun: runCommand({ ...plan.options, operatorPerScenario: record.environment.operatorPerScenario }),
    madeWith: origin,
    coverage: ran?.coverage,
  };
}

async function runScenarios(run: Run, scope: Scope, narrow?: Narrow): Promise<Ran> {
  const { display, gate, options, obstacle, signal } = run.plan;
  if (obstacle || signal?.aborted) return { outcomes: [] };
  let collector: Collector | undefined;
  const progress: Reporter = {
    onUserConsoleLog: ({ content }) => display.line(content.trimEnd()),
    onTestCaseResult: (test) => {
      const { outcome } = test.meta();
      if (outcome) display.result(outcome.attempt, isKnownFailure(outcome.attempt, outcome.credentials, gate.baseline));
      if (outcome?.namespace) collector?.sweep(outcome.namespace);
    },
  };
  const vitest = await openVitest(progress);
  try {
    const { funcConformance: context } = await run.ready;
    const scenarios = (context && narrow?.(context.subjects, context.environment)) ?? scope.selected;
    if (scenarios.length === 0) return { outcomes: [] };
    collector = context?.subjects.counting && new Collector(context.subjects.counting);
    display.scenarios(scenarios.length * (options.repeat ?? 1));
    const project = vitest.getRootProject();
    project.provide("funcConformanceFiles", filesOf(scenarios));
    await run.provideTo(
      project,
      scenarios.map(({ id }) => id),
    );
    const { testModules, unhandledErrors } = await vitest.start();
    await run.endRound(crashOf(testModules, unhandledErrors));
    const outcomes = outcomesOf(testsRunIn(testModules));
    // One that the harness or an interrupt cut short may reach more than it did.
    const whole = outcomes.filter(({ attempt }) => attempt.checks.every(({ status }) => status !== "error"));
    return {
      outcomes,
      coverage: collector?.finish(whole.map(({ attempt: { id }, namespace }) => ({ id, namespace }))),
    };
  } finally {
    await vitest.close();
  }
}
