import { Writable } from "node:stream";
import type { Reporter, TestModule, Vitest } from "vitest/node";
import type { Definition } from "../scenario/engine/definition.ts";
import { messageOf } from "../util/errors.ts";
import { packagePath } from "../util/package-root.ts";
import { suitesConfig } from "./config.ts";
import { crashOf, ScenarioReporter } from "./reporter.ts";
import { type Execution, type Plan, Run } from "./run.ts";
import { runs } from "./runs.ts";

/** Runs the scenarios of these files that the plan selects, and resolves with what it concludes. */
export async function runSuites(files: string[], plan: Plan): Promise<number> {
  const { display } = plan;
  const reporter = new ScenarioReporter();
  const progress: Reporter = {
    onUserConsoleLog: ({ content }) => display.line(content.trimEnd()),
    onTestCaseResult: (test) => {
      const { outcome } = test.meta();
      if (outcome) display.result(outcome.attempt, plan.isKnown?.(outcome));
    },
  };
  // The environment starts while vitest loads.
  await using run = new Run(plan);
  const vitest = await openVitest(files, [reporter, progress]);
  runs.set(vitest.getRootProject(), run);
  await vitest.start().catch((error) => run.fail(messageOf(error)));
  await vitest.close();
  return await (reporter.concluded ?? run.conclude({ selected: [], outcomes: [] }));
}

/** Runs them without a verdict, and resolves with what happened. Bad usage is thrown. */
export async function executeSuites(files: string[], plan: Omit<Plan, "conclude" | "refuse">): Promise<Execution> {
  let execution: Execution | undefined;
  let misuse: Error | undefined;
  await runSuites(files, {
    ...plan,
    conclude: async (happened) => {
      execution = happened;
      return 0;
    },
    refuse: (error) => {
      misuse = error;
      return 2;
    },
  });
  if (!execution) throw misuse ?? new Error("the scenarios were not run");
  return execution;
}

/** What these files declare, each with its file. No environment is started. */
export async function collectSuites(files: string[]): Promise<(Definition & { file: string })[]> {
  const vitest = await openVitest(files, [{}], { globalSetup: [] });
  try {
    const { testModules, unhandledErrors } = await vitest.collect();
    const crash = crashOf(testModules, unhandledErrors);
    if (crash) throw new Error(crash);
    return testModules.flatMap(declaredIn);
  } finally {
    await vitest.close();
  }
}

function declaredIn(together: TestModule): (Definition & { file: string })[] {
  return [...together.children.suites()].flatMap(({ name: file, children }) =>
    [...children.allTests()].flatMap((test) => test.meta().scenario ?? []).map((scenario) => ({ ...scenario, file })),
  );
}

async function openVitest(
  files: string[],
  reporters: Reporter[],
  overrides: { globalSetup?: [] } = {},
): Promise<Vitest> {
  const { createVitest } = await import("vitest/node");
  // Standard output is for the verdict.
  const silent = new Writable({ write: (_chunk, _encoding, done): void => done() });
  const test = {
    ...suitesConfig(),
    ...overrides,
    include: ["src/run/together.ts"],
    provide: { funcConformanceFiles: files },
    passWithNoTests: true,
    reporters,
  };
  return createVitest(
    "test",
    { config: false, root: packagePath(), watch: false, cache: false },
    { test, logLevel: "silent", envDir: false },
    { stdout: silent, stderr: process.stderr },
  );
}
