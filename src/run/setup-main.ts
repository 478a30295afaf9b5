import type { TestProject } from "vitest/node";
import { claimReportDir } from "../report/claim.ts";
import { Display } from "../report/display.ts";
import { UsageError } from "../util/errors.ts";
import { type PlanOptions, reportDirOf, withVariables } from "./options.ts";
import { planRun } from "./plan.ts";
import { Run } from "./run.ts";
import { runs } from "./runs.ts";
import { findTarget } from "./target.ts";

/** The flags of `func-conformance run` that do not name scenarios, in camel case. */
export type SetupOptions = Omit<PlanOptions, "coverage" | "pause">;

export type GlobalSetup = (project: TestProject) => Promise<() => Promise<void>>;

/** A vitest `globalSetup` that gives scenarios an environment and subjects. */
export function conformanceSetup(options: SetupOptions = {}): GlobalSetup {
  return async (project) => {
    const run = await begin(project, options);
    const tearDown = (): Promise<void> => run[Symbol.asyncDispose]();
    try {
      await run.provideTo(project);
    } catch (error) {
      await tearDown();
      throw error;
    }
    return tearDown;
  };
}

async function begin(project: TestProject, given: SetupOptions): Promise<Run> {
  const { env } = process;
  try {
    const claim = await claimReportDir(env.FUNC_CONFORMANCE_REPORT_DIR ?? reportDirOf(given));
    project.vitest.onClose(async () => {
      await using _claim = claim;
      await runs.get(project)?.conclude?.();
    });
    const options = withVariables(given, env);
    // Vitest's own reporter has the terminal's last lines.
    const display = new Display(process.stderr, env, { live: false });
    const run = new Run(await planRun(options, { target: await findTarget(options, env), env, display }));
    runs.set(project, { run });
    return run;
  } catch (error) {
    project.vitest.onClose(() => {
      process.exitCode = error instanceof UsageError ? 2 : 3;
    });
    throw error;
  }
}

export default conformanceSetup();
