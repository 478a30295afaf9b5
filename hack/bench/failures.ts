import { mkdtemp } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Results } from "../../src/harness/report/schema.ts";
import { readResults } from "../../src/harness/report/store.ts";
import { mutantNames, readMutant } from "../../src/harness/subjects/mutant.ts";
import { UsageError } from "../../src/process/errors.ts";
import { runProcess } from "../../src/process/group.ts";
import { type Bench, binary, keepEnvironment } from "./bench.ts";
import type { Figure } from "./figures.ts";

const text = { type: "string" } as const;
/** Passed on to `run`. */
const subjectFlags = { operator: text, "operator-manifest": text, "operator-cli": text, "func-util": text };
export const failureFlags = { ...subjectFlags, sample: text, report: text };
export type FailureOptions = Partial<Record<keyof typeof failureFlags, string>>;

const SAMPLE = 12;

export async function measureFailures(bench: Bench, options: FailureOptions): Promise<Figure[]> {
  const { report, sample = String(SAMPLE), ...subjects } = options;
  if (report !== undefined) {
    if (Object.keys(options).length > 1) throw new UsageError("--report runs nothing, so it takes no other flag");
    return [figureOf(await readResults(report))];
  }
  if (!/^(\d+|all)$/.test(sample)) throw new UsageError(`--sample must be a whole number or "all", not "${sample}"`);
  const flags = Object.entries(subjects).flatMap(([flag, path]) => [`--${flag}`, resolve(path)]);
  if (flags.length > 0 && !(subjects.operator && subjects["operator-manifest"]))
    throw new UsageError("to measure an operator, give both --operator and --operator-manifest");
  const size = sample === "all" ? Infinity : Number(sample);
  if (size === 0 && flags.length === 0) throw new UsageError("--sample 0 leaves nothing to measure without --operator");
  return [
    ...(size > 0 ? [await onMutants(bench, size)] : []),
    ...(flags.length > 0 ? [figureOf(await run(bench, flags))] : []),
  ];
}

async function onMutants(bench: Bench, size: number): Promise<Figure> {
  // A scenario in which only an invariant breaks still passes.
  const all = (await Promise.all((await mutantNames()).map(readMutant)))
    .map(({ name, killedBy }) => ({ name, ids: killedBy.filter((killer) => !killer.includes("@")) }))
    .filter(({ ids }) => ids.length > 0);
  const chosen = spread(all, size);
  await using kept = await keepEnvironment(bench);
  // The first run on an environment also unpacks its images.
  await run(bench, ["--name", kept.name, "--scenario", "secret-handover"]);
  const [failing, passing]: [number[], number[]] = [[], []];
  for (const { name, ids } of chosen) {
    const flags = ["--name", kept.name, ...ids.flatMap((id) => ["--scenario", id])];
    passing.push(...durations(await run(bench, flags), "passed"));
    failing.push(...durations(await run(bench, [...flags, "--mutant", name]), "failed"));
  }
  return ratio(`${chosen.length} mutants`, failing, passing);
}

/** At even distances, so that the sample is the same each time. */
export function spread<T>(all: T[], size: number): T[] {
  const count = Math.min(size, all.length);
  return Array.from({ length: count }, (_, n) => all[Math.floor((n * all.length) / count)] as T);
}

async function run({ dir, env, signal }: Bench, flags: string[]): Promise<Results> {
  const reportDir = await mkdtemp(join(dir, "report-"));
  const args = [binary("func-conformance"), "run", ...flags, "--report-dir", reportDir];
  const { code, stderr } = await runProcess(process.execPath, args, { cwd: dir, env, signal });
  if (code !== 0 && code !== 1) throw new Error(`run ${flags.join(" ")} exited with ${code}:\n${stderr.slice(-2000)}`);
  return readResults(reportDir);
}

export function figureOf(results: Results): Figure {
  return ratio(results.subjects.operator.name, durations(results, "failed"), durations(results, "passed"));
}

function durations({ scenarios }: Results, wanted: "passed" | "failed"): number[] {
  return scenarios
    .flatMap(({ attempts }) => attempts)
    .filter(({ status }) => status === wanted)
    .map(({ durationMs }) => durationMs / 1000);
}

function ratio(who: string, failing: number[], passing: number[]): Figure {
  if (failing.length === 0 || passing.length === 0)
    throw new Error(`with ${who}, ${failing.length} failed and ${passing.length} passed: there is nothing to compare`);
  const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;
  const say = (values: number[], verb: string): string => `${values.length} ${verb} in ${mean(values).toFixed(1)} s`;
  return {
    what: `a failure beside a pass, ${who}`,
    value: mean(failing) / mean(passing),
    unit: "times",
    detail: `${say(failing, "failed")} and ${say(passing, "passed")}, on average`,
    atMost: 2,
  };
}
