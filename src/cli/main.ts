import { CommanderError } from "commander";
import { runMain } from "../process/run-main.ts";
import { complain } from "../run/complain.ts";
import { codeOf, firstError } from "../util/errors.ts";
import { createProgram } from "./program.ts";

function crash(error: unknown): never {
  console.error(`func-conformance: ${error instanceof Error ? error.stack : error}`);
  // Node's own code for a crash is 1, which would blame a subject.
  process.exit(3);
}
process.on("uncaughtException", crash);
// A reader such as `head` may leave early, and the run still has to clean up.
for (const stream of [process.stdout, process.stderr])
  stream.on("error", (error) => codeOf(error) === "EPIPE" || crash(error));

runMain(createProgram(process.env).parseAsync(), (thrown: unknown) => {
  const error = firstError(thrown);
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else process.exitCode = complain(error);
});
