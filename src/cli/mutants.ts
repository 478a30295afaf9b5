import { type MutantsOptions, runMutants } from "../mutants/mutants.ts";
import { exitCodeOfScores, formatScores } from "../mutants/scores.ts";
import type { Env } from "../process/group.ts";
import { Display } from "../report/display.ts";

/** Like `run`, it is for the process that `apart` starts. */
export async function mutants(options: MutantsOptions, env: Env, signal: AbortSignal): Promise<number> {
  using display = new Display(process.stderr, env);
  const scores = await runMutants(options, { env, display, signal });
  display.stop();
  console.log(`\n${formatScores(scores)}`);
  return exitCodeOfScores(scores);
}
