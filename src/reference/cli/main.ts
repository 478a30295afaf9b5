import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { runMain } from "../../process/run-main.ts";
import { codeOf, messageOf } from "../../util/errors.ts";
import { Interrupted } from "./context.ts";
import { dispatch } from "./dispatch.ts";

const EXIT_CODES = { SIGINT: 130, SIGTERM: 143, twice: 137 };
// How long an interrupted command may take to cancel its build and remove its temporary files.
const GRACE_MS = 10_000;

const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"] as const) {
  process.on(signal, () => {
    if (interruption.signal.aborted) process.exit(EXIT_CODES.twice);
    interruption.abort(new Interrupted(signal));
    setTimeout(() => process.exit(EXIT_CODES[signal]), GRACE_MS).unref();
  });
}
// A reader that has seen enough, such as `head`, is no reason to abandon a deploy.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (codeOf(error) === "EPIPE") return;
    if (stream === process.stdout) process.stderr.write(`Error: cannot write the output: ${messageOf(error)}\n`);
    process.exitCode = 1;
  });
}

runMain(
  dispatch(process.argv.slice(2), {
    env: process.env,
    cwd: process.cwd(),
    home: dirname(fileURLToPath(import.meta.url)),
    signal: interruption.signal,
    print: (text) => process.stdout.write(text),
    say: (line) => process.stderr.write(`${line}\n`),
  }),
  (error: unknown) => {
    const interrupted: Interrupted | undefined = interruption.signal.reason;
    process.stderr.write(`Error: ${messageOf(interrupted ?? error)}\n`);
    process.exitCode = interrupted ? EXIT_CODES[interrupted.signal] : 1;
  },
);
