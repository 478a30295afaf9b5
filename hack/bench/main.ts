// `make bench ARGS="start catalogue"`. docs/performance.md has the method.
import { mkdtemp, rm } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { interruptSignal } from "../../src/harness/commands/interrupt.ts";
import { messageOf, UsageError } from "../../src/process/errors.ts";
import type { Bench } from "./bench.ts";
import { type FailureOptions, failureFlags, measureFailures } from "./failures.ts";
import { type Figure, formatFigure, isMet } from "./figures.ts";
import { measureCatalogue, measureKind, measureStart } from "./runs.ts";
import { measureScale } from "./scale.ts";

const parts = new Map<string, (bench: Bench, options: FailureOptions) => Promise<Figure[]>>([
  ["start", measureStart],
  ["catalogue", measureCatalogue],
  ["scale", measureScale],
  ["failures", measureFailures],
  ["kind", measureKind],
]);

function parse(args: string[]): { positionals: string[]; values: FailureOptions } {
  try {
    return parseArgs({ args, options: failureFlags, allowPositionals: true });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

async function measure(args: string[]): Promise<boolean> {
  const { positionals: named, values: options } = parse(args);
  const [flag] = Object.keys(options);
  if (flag && !named.includes("failures")) throw new UsageError(`--${flag} is for the part "failures": name it too`);
  const unknown = named.find((name) => !parts.has(name));
  if (unknown !== undefined) throw new UsageError(`there is no part "${unknown}": ${[...parts.keys()].join(", ")}`);
  if (process.platform !== "linux") throw new UsageError("the benchmarks read /proc, so they need Linux");
  // kind needs a container engine, so it is measured only when it is named.
  const chosen = [...parts].filter(([name]) => (named.length > 0 ? named.includes(name) : name !== "kind"));

  using interrupt = interruptSignal();
  const bench = { dir: await mkdtemp(join(tmpdir(), "bench-")), env: process.env, signal: interrupt.signal };
  try {
    console.log(`Node ${process.version}, ${availableParallelism()} cores`);
    const figures: Figure[] = [];
    for (const [, part] of chosen) {
      const measured = await part(bench, options);
      console.log(measured.map(formatFigure).join("\n"));
      figures.push(...measured);
    }
    return figures.every(isMet);
  } finally {
    await rm(bench.dir, { recursive: true, force: true });
  }
}

try {
  process.exitCode = (await measure(process.argv.slice(2))) ? 0 : 1;
} catch (error) {
  console.error(`Error: ${messageOf(error)}`);
  process.exitCode = error instanceof UsageError ? 2 : 3;
}
