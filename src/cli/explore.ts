import { join } from "node:path";
import { type ExploreOptions, runExplore } from "../explore/explore.ts";
import type { Env } from "../process/group.ts";
import { Display, usesColour } from "../report/display.ts";
import { exitCodeOfExploration } from "../report/explore/exploration.ts";
import { formatExploration } from "../report/explore/terminal.ts";

/** Like `run`, it is for the process that `apart` starts. */
export async function explore(options: ExploreOptions, env: Env, signal: AbortSignal): Promise<number> {
  using display = new Display(process.stderr, env);
  const exploration = await runExplore(options, { env, display, signal });
  display.stop();
  display.line(`\nFindings in full: ${join(options.reportDir, "explore.html")}`);
  console.log(`\n${formatExploration(exploration, usesColour(process.stdout, env))}`);
  return exitCodeOfExploration(exploration);
}
