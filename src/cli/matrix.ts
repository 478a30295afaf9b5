import { join } from "node:path";
import { type MatrixOptions, runMatrix } from "../matrix/matrix.ts";
import type { Env } from "../process/group.ts";
import { Display, usesColour } from "../report/display.ts";
import { exitCodeOfMatrix } from "../report/matrix/summary.ts";
import { formatMatrix } from "../report/matrix/terminal.ts";

/** Like `run`, it is for the process that `apart` starts. */
export async function matrix(options: MatrixOptions, env: Env, signal: AbortSignal): Promise<number> {
  using display = new Display(process.stderr, env);
  const table = await runMatrix(options, { env, display, signal });
  display.stop();
  display.line(`\nMatrix: ${join(options.reportDir, "matrix.html")}`);
  console.log(`\n${formatMatrix(table, usesColour(process.stdout, env))}`);
  return exitCodeOfMatrix(table);
}
