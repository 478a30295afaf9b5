import { readResults } from "../../src/report/store.ts";
import { mutantNames, readMutant } from "../../src/subjects/mutant.ts";
import { UsageError } from "../../src/util/errors.ts";
import type { Results } from "../../src/verdict/schema.ts";
import { type Bench, keepEnvironment } from "./bench.ts";
import type { Figure } from "./figures.ts";
import { asFlags, type Options } from "./options.ts";
import { timeRun, warmUp } from "./run.ts";

const SAMPLE = 12;
/** Passed on to `run`. */
const SUBJECTS = ["operator", "operator-manifest", "operator-cli", "func-util"] as const;
export const failureFlags = [...SUBJECTS, "sample", "report"] as const;

export function checkFailureOptions({ report, sample, ...options }: Options): void {
  const hasSubjects = subjectFlags(options).length > 0;
  if (report !== undefined && (hasSubjects || sample !== undefined))
    throw new UsageError("--report runs nothing, so it takes no --sample and no subject");
  if (sample !== undefined && !/^(\d+|all)$/.test(sample))
    throw new UsageError(`--sample must be a whole number or "all", not "${sample}"`);
  if (hasSubjects && !(options.operator && options["operator-manifest"]))
    throw new UsageError("to measure an operator, give both --operator and --operator-manifest");
  if (Number(sample) === 0 && !hasSubjects)
    throw new UsageError("--sample 0 leaves nothing to measure without --operator");
}

export async function measureFailures(bench: Bench, options: Options): Promise<Figure[]> {
  const { report, sample = SAMPLE } = options;
  if (report !== undefined) return [figureOf(await readResults(report))];
  const flags = subjectFlags(options);
  const size = sample === "all" ? Infinity : Number(sample);
  return [
    ...(size > 0 ? [await onMutants(bench, size)] : []),
    ...(flags.length > 0 ? [figureOf((await timeRun(bench, "failures", flags)).results)] : []),
  ];
}

function subjectFlags(options: Options): string[] {
  return asFlags(Object.fromEntries(SUBJECTS.map((flag) => [flag, options[flag]])));
}

async function onMutants(bench: Bench, size: number): Promise<Figure> {
  // A scenario in which only an invariant breaks still passes.
  const all = (await Promise.all((await mutantNames()).map(readMutant)))
    .map(({ name, killedBy }) => ({ name, ids: killedBy.filter((killer) => !killer.includes("@")) }))
    .filter(({ ids }) => ids.length > 0);
  const chosen = spread(all, size);
  await using kept = await keepEnvironment(bench);
  await warmUp(bench, kept);
  const [failing, passing]: [number[], number[]] = [[], []];
  for (const { name, ids } of chosen) {
    const flags = ["--name", kept.name, ...ids.flatMap((id) => ["--scenario", id])];
    passing.push(...durations((await timeRun(bench, "no-mutant", flags)).results, "passed"));
    failing.push(...durations((await timeRun(bench, name, [...flags, "--mutant", name])).results, "failed"));
  }
  return ratio(`${chosen.length} mutants`, failing, passing);
}

/** At even distances, so that the sample is the same each time. */
export function spread<T>(all: T[], size: number): T[] {
  const count = Math.min(size, all.length);
  return Array.from({ length: count }, (_, n) => all[Math.floor((n * all.length) / count)] as T);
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
