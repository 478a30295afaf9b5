import { maxBy } from "es-toolkit";
import { countsOf } from "../../src/report/wording.ts";
import { readCatalogue } from "../../src/run/catalogue.ts";
import type { Results } from "../../src/verdict/schema.ts";
import { measureB } from "./bare.ts";
import type { Bench } from "./bench.ts";
import { type Figure, inB, unitFigure } from "./figures.ts";
import type { Options } from "./options.ts";
import { pairSubjects } from "./pair.ts";
import { type TimedRun, timeRun } from "./run.ts";
import { type Usage, usageOf } from "./usage.ts";
import { describeSkips, describeSubjects, requireJudged, requireVerdict } from "./work.ts";

const SLOWEST = 5;
/** Between them, these compile every library that a local build needs. */
const WARM_UP = ["deploy-new-function", "deploy-cloudevents-template", "deploy-own-dependencies"];

export async function measureCatalogue(bench: Bench): Promise<Figure[]> {
  const b = await measureB(bench);
  const { time, results, usage } = await profileRun(bench, "catalogue", [], { withMemory: true });
  requireVerdict(results);
  return [
    unitFigure(b),
    {
      what: "the catalogue, for each scenario",
      // One that was skipped took no time.
      ...inB(time / results.counts.passed, b, `${countsOf(results)}; ${time.toFixed(0)} s in all`),
      atMost: 0.4,
      profile: profileOf(results, usage),
    },
    { what: "the catalogue, peak memory", value: usage.peakMegabytes, unit: "MB", atMost: 2000, profile: usage.memory },
    {
      what: "the catalogue, our busiest thread's share",
      value: (100 * usage.busiestThreadSeconds) / usage.cpuSeconds,
      unit: "%",
      detail: `${usage.busiestThreadSeconds.toFixed(0)} of ${usage.cpuSeconds.toFixed(0)} CPU s`,
      atMost: 10,
      profile: usage.threads,
    },
  ];
}

export async function measureContract(bench: Bench, options: Options): Promise<Figure[]> {
  const subjects = pairSubjects(options);
  await timeRun(bench, "warm-up", [...WARM_UP.flatMap((id) => ["--scenario", id]), ...subjects]);
  const b = await measureB(bench);
  const flags = ["--profile", "contract", ...subjects];
  const { time, results, usage } = await profileRun(bench, "contract", flags, { withMemory: false });
  requireJudged(results);
  const ran = results.scenarios.filter(({ status }) => status !== "skipped");
  const slowest = maxBy(ran, ({ durationMs }) => durationMs);
  return [
    unitFigure(b),
    { what: "the real pair's contract, for each scenario", ...inB(time / ran.length, b), atMost: 0.3 },
    {
      what: "the real pair's contract, whole",
      ...inB(time, b, `${describeSubjects(results)}; ${countsOf(results)}`),
      atMost: 100,
      profile: profileOf(results, usage),
    },
    { what: "its slowest scenario", ...inB((slowest?.durationMs ?? 0) / 1000, b, slowest?.id), atMost: 15 },
  ];
}

async function profileRun(
  bench: Bench,
  label: string,
  flags: string[],
  { withMemory }: { withMemory: boolean },
): Promise<TimedRun & { usage: Usage }> {
  // The list is cached, like the tools.
  await readCatalogue(bench.env);
  let usage!: Promise<Usage>;
  const run = await timeRun(bench, label, flags, ({ pid = 0, exited }) => {
    usage = usageOf(pid, exited, withMemory);
  });
  return { ...run, usage: await usage };
}

function profileOf(results: Results, usage: Usage): string[] {
  const slowest = results.scenarios
    .toSorted((a, b) => b.durationMs - a.durationMs)
    .slice(0, SLOWEST)
    .map(({ id, status, durationMs }) => `${(durationMs / 1000).toFixed(0).padStart(5)} s  ${id}, ${status}`);
  return [...usage.cpu, ...slowest, ...describeSkips(results)];
}
