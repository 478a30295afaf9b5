import { complain } from "../run/complain.ts";
import { codeOf } from "../util/errors.ts";
import type { Job } from "./apart.ts";

// Vitest adds variables of its own, which are not for the environment.
const env = { ...process.env };
const interrupt = new AbortController();

// The daemon removes the environment when it sees this process go.
process.on("disconnect", () => process.exit());
if (!process.connected) process.exit();
// A reader such as `head` may leave early, and the run still has to clean up.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (codeOf(error) !== "EPIPE" && codeOf(error) !== "EIO") throw error;
  });
}

process.on("message", async (message: Job | string) => {
  if (typeof message === "string") return interrupt.abort(new Error(message));
  const exitCode = await perform(message).catch(complain);
  // A pipe takes its time over a long verdict.
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write("", resolve));
  process.send?.(exitCode, () => process.exit());
});

async function perform({ command, options }: Job): Promise<number> {
  if (command === "review") return (await import("./review.ts")).review(options, env, interrupt.signal);
  if (command === "explore") return (await import("./explore.ts")).explore(options, env, interrupt.signal);
  if (command === "matrix") return (await import("./matrix.ts")).matrix(options, env, interrupt.signal);
  return command === "run"
    ? (await import("./run.ts")).run(options, env, interrupt.signal)
    : (await import("./mutants.ts")).mutants(options, env, interrupt.signal);
}
