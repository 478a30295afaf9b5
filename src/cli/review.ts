import { createReadStream } from "node:fs";
import { join } from "node:path";
import type { Env } from "../process/group.ts";
import { Display, usesColour } from "../report/display.ts";
import { exitCodeOfReview } from "../report/review/review.ts";
import { formatReview } from "../report/review/terminal.ts";
import { type ReviewOptions, runReview } from "../review/review.ts";
import { readBytes, textOf } from "../util/input-file.ts";

const DIFF_LIMIT_KIB = 64 * 1024;

async function readDiff(file: string): Promise<string> {
  const [stream, source] = file === "-" ? [process.stdin, "standard input"] : [createReadStream(file), file];
  return textOf(await readBytes(stream, source, DIFF_LIMIT_KIB), source);
}

/** Like `run`, it is for the process that `apart` starts. */
export async function review(options: ReviewOptions, env: Env, signal: AbortSignal): Promise<number> {
  using display = new Display(process.stderr, env);
  const diff = options.diff === undefined ? undefined : await readDiff(options.diff);
  const found = await runReview({ ...options, diff }, { env, display, signal });
  display.stop();
  display.line(`\nReview: ${join(options.reportDir, "review.html")}`);
  console.log(`\n${formatReview(found, usesColour(process.stdout, env))}`);
  return exitCodeOfReview(found, options.failOnChange);
}
