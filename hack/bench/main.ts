// `make bench ARGS="start catalogue"`. hack/bench/README.md has the method.
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { interruptSignal } from "../../src/cli/interrupt.ts";
import { messageOf, UsageError } from "../../src/util/errors.ts";
import type { Bench } from "./bench.ts";
import { formatFigure, formatRow, isMet } from "./figures.ts";
import { type Options, parseCommandLine } from "./options.ts";
import { chooseParts, missingFlags, type Part } from "./parts.ts";

const ROUNDS = 5;
const EXIT = { met: 0, missed: 1, usage: 2, failed: 3 };

async function main(args: string[]): Promise<number> {
  const { named, options } = parseCommandLine(args);
  const parts = chooseParts(named, options);
  if (process.platform !== "linux") throw new UsageError("the benchmarks read /proc, so they need Linux");

  using interrupt = interruptSignal();
  const dir = await mkdtemp(join(tmpdir(), "bench-"));
  try {
    const reports = resolve(options["keep-reports"] ?? dir);
    await mkdir(reports, { recursive: true });
    const rounds = Number(options.rounds ?? ROUNDS);
    const bench = { dir, reports, rounds, env: process.env, signal: interrupt.signal };
    console.log(`Node ${process.version}, ${availableParallelism()} cores, medians of ${rounds}`);
    const codes: number[] = [];
    for (const part of parts) {
      const missing = missingFlags(part, options);
      if (missing.length === 0) codes.push(await measure(part, bench, options));
      else console.log(formatRow("NOT RUN", part.name, `needs ${missing.join(", ")}`));
      if (missing.length > 0 && named.length > 0) codes.push(EXIT.usage);
    }
    return Math.max(EXIT.met, ...codes);
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** Parts take minutes, so one that fails does not stop the others. */
async function measure(part: Part, bench: Bench, options: Options): Promise<number> {
  try {
    const figures = await part.measure(bench, options);
    console.log(figures.map(formatFigure).join("\n"));
    return figures.every(isMet) ? EXIT.met : EXIT.missed;
  } catch (error) {
    bench.signal?.throwIfAborted();
    console.log(formatRow("FAILED", part.name, "", messageOf(error).split("\n")));
    return error instanceof UsageError ? EXIT.usage : EXIT.failed;
  }
}

try {
  process.exitCode = await main(process.argv.slice(2));
} catch (error) {
  console.error(`Error: ${messageOf(error)}`);
  process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.failed;
}
