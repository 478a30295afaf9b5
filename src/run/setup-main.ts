import type { TestProject } from "vitest/node";
import { Display } from "../report/display.ts";
import { UsageError } from "../util/errors.ts";
import { type PlanOptions, withVariables } from "./options.ts";
import { planRun } from "./plan.ts";
import { Run } from "./run.ts";
import { runs } from "./runs.ts";

/** The flags of `func-conformance run` that do not name scenarios, in camel case. */
export type SetupOptions = PlanOptions;

export type GlobalSetup = (project: TestProject) => Promise<() => Promise<void>>;

/** A vitest `globalSetup` that gives scenarios an environment and subjects. */
export function conformanceSetup(options: SetupOptions = {}): GlobalSetup {
  return async (project) => {
    // `func-conformance run` has begun its own, so that the environment starts while vitest loads.
    const run = runs.get(project) ?? (await begin(project, options));
    const tearDown = (): Promise<void> => run[Symbol.asyncDispose]();
    try {
      const { funcConformance, funcConformanceFilter, funcConformanceDown } = await run.ready;
      project.provide("funcConformance", funcConformance);
      project.provide("funcConformanceFilter", funcConformanceFilter);
      project.provide("funcConformanceDown", funcConformanceDown);
    } catch (error) {
      await tearDown();
      throw error;
    }
    return tearDown;
  };
}

async function begin(project: TestProject, options: SetupOptions): Promise<Run> {
  try {
    // Vitest's own reporter has the terminal's last lines.
    const display = new Display(process.stderr, process.env, { live: false });
    const run = new Run(await planRun(withVariables(options, process.env), { env: process.env, display }));
    runs.set(project, run);
    return run;
  } catch (error) {
    project.vitest.onClose(() => {
      process.exitCode = error instanceof UsageError ? 2 : 3;
    });
    throw error;
  }
}

export default conformanceSetup();
