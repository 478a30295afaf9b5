import { fork } from "node:child_process";
import { once } from "node:events";
import type { ExploreOptions } from "../explore/explore.ts";
import type { MatrixOptions } from "../matrix/matrix.ts";
import type { MutantsOptions } from "../mutants/mutants.ts";
import type { Env } from "../process/group.ts";
import type { ReviewOptions } from "../review/review.ts";
import { messageOf } from "../util/errors.ts";
import { packagePath } from "../util/package-root.ts";
import { interruptSignal } from "./interrupt.ts";
import type { RunOptions } from "./run.ts";

export type Job =
  | { command: "run"; options: RunOptions }
  | { command: "review"; options: ReviewOptions }
  | { command: "explore"; options: ExploreOptions }
  | { command: "matrix"; options: MatrixOptions }
  | { command: "mutants"; options: MutantsOptions };

/**
 * Runs a command that uses vitest, and resolves with its exit code. Vitest ends its process at a signal, before a run
 * could write its reports. So it gets a process that the terminal's signals do not reach, and an interrupt is a message.
 */
export async function apart(job: Job, env: Env): Promise<number> {
  using interrupt = interruptSignal();
  // Where memory is plenty, V8 lets a heap grow to four times what is alive.
  const execArgv = ["--heap-growing-percent=40"];
  const child = fork(packagePath("dist", "harness", "bin", "runner.js"), [], { env, detached: true, execArgv });
  // If one cannot be sent, the process has exited, which is reported below.
  const send = (message: Job | string): boolean => child.send(message, () => {});
  send(job);
  interrupt.signal.addEventListener("abort", () => send(messageOf(interrupt.signal.reason)));

  // Its own exit code may be vitest's, whose 1 would blame a subject.
  let exitCode: number | undefined;
  child.once("message", (code: number) => (exitCode = code));
  const [code, signal] = await once(child, "close");
  if (exitCode === undefined) throw new Error(`the process that runs vitest ended early (${signal ?? code})`);
  return exitCode;
}
