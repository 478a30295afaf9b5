import type { Env } from "../process/group.ts";
import { claimReportDir } from "../report/claim.ts";
import { Display } from "../report/display.ts";
import { announce } from "../run/conclude.ts";
import { execute } from "../run/execute.ts";
import type { PlanOptions } from "../run/options.ts";
import { planRun } from "../run/plan.ts";
import { findScope, type ScopeOptions } from "../run/scope.ts";
import { findTarget } from "../run/target.ts";

export interface RunOptions extends PlanOptions, ScopeOptions {
  reportDir: string;
}

/** It is for the process that `apart` starts, in which `signal` stands for signals. */
export async function run(options: RunOptions, env: Env, signal: AbortSignal): Promise<number> {
  await using _claim = await claimReportDir(options.reportDir);
  using display = new Display(process.stderr, env);
  const scope = await findScope(options, env, options);
  const plan = await planRun(options, { target: await findTarget(options, env), env, display, signal });
  return await announce(plan, await execute(plan, scope));
}
