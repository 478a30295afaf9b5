import { access, constants, mkdir } from "node:fs/promises";
import type { Env } from "../process/group.ts";
import { Display } from "../report/display.ts";
import { filesOf, readCatalogue, type Selection, select } from "../run/catalogue.ts";
import { focusOnSubject } from "../run/focus.ts";
import type { PlanOptions } from "../run/options.ts";
import { planRun } from "../run/plan.ts";
import { shardOf } from "../run/shard.ts";
import { runSuites } from "../run/vitest.ts";
import { isDiskFull, messageOf, UsageError } from "../util/errors.ts";

export interface RunOptions extends PlanOptions, Selection {
  reportDir: string;
  shard?: { index: number; count: number };
}

/** Turns flags into a vitest run. It is for the process that `apart` starts, in which `signal` stands for signals. */
export async function run(options: RunOptions, env: Env, signal: AbortSignal): Promise<number> {
  const { shard } = options;
  // All that can be wrong with the command line is found before anything starts.
  const overall = focusOnSubject(select(await readCatalogue(env), options), options);
  const selectedOverall = overall.map(({ id }) => id);
  const ids = shardOf(selectedOverall, shard);
  const selected = overall.filter(({ id }) => ids.includes(id));
  using display = new Display(process.stderr, env);
  const plan = await planRun(options, { env, display, selectedOverall, shard, signal });
  await prepareReportDir(options.reportDir);

  return await runSuites(filesOf(selected), { ...plan, filter: { ...plan.filter, ids }, selected, signal });
}

export async function prepareReportDir(dir: string): Promise<void> {
  try {
    await mkdir(dir, { recursive: true });
    await access(dir, constants.W_OK);
  } catch (error) {
    const message = `cannot write reports to ${dir}: ${messageOf(error)}`;
    throw isDiskFull(error) ? new Error(message) : new UsageError(message);
  }
}
