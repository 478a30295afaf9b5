import type { Line } from "../../src/record/entries.ts";
import { linesOf } from "../../src/record/lines.ts";
import { decodeRecord } from "../../src/record/storage.ts";
import { readReport } from "../../src/report/store.ts";
import { readCatalogue } from "../../src/run/catalogue.ts";
import { measureB } from "./bare.ts";
import { type Bench, type Kept, keepEnvironment } from "./bench.ts";
import { type Figure, inB, unitFigure } from "./figures.ts";
import { timeScenarios, warmUp } from "./run.ts";

const PREFIX = "resilience-crash-during-";
// The steps that suites/resilience/crash-points.ts adds to a timeline.
const CLEAN_RUN = /^A clean run makes (\d+) writes/;
const CRASH = /^Crash after /;

export async function measureCrashes(bench: Bench): Promise<Figure[]> {
  const ids = (await readCatalogue(bench.env)).map(({ id }) => id).filter((id) => id.startsWith(PREFIX));
  if (ids.length === 0) throw new Error(`no scenario's id starts with ${PREFIX}`);
  const b = await measureB(bench);
  await using kept = await keepEnvironment(bench);
  await warmUp(bench, kept);
  const figures = [unitFigure(b)];
  for (const id of ids) figures.push(await measureTrials(bench, kept, id, b));
  return figures;
}

async function measureTrials(bench: Bench, { name }: Kept, id: string, b: number): Promise<Figure> {
  const { results, reportDir } = await timeScenarios(bench, [id], ["--name", name]);
  const [attempt] = results.scenarios.flatMap(({ attempts }) => attempts);
  const entries: Line[] = [];
  for await (const { text } of (await readReport(reportDir)).records)
    entries.push(...decodeRecord(text).flatMap(linesOf));
  const { trials, crashes, since } = trialsIn(entries);
  const time = (Date.parse(attempt?.startedAt ?? "") + (attempt?.durationMs ?? 0) - since) / 1000;
  return {
    what: `a trial of ${id}`,
    ...inB(time / trials, b, `${trials} trials in ${time.toFixed(0)} s, of which ${crashes} crashed`),
    atMost: 1,
  };
}

/** There is a trial for each write of the clean run, and they begin when that has ended. */
export function trialsIn(entries: Line[]): { trials: number; crashes: number; since: number } {
  const steps = entries.filter(({ source }) => source === "step");
  const clean = steps.find(({ summary }) => CLEAN_RUN.test(summary));
  const crashes = steps.filter(({ summary }) => CRASH.test(summary)).length;
  if (!clean || crashes === 0) throw new Error("the timeline does not show a clean run and then a crash");
  return { trials: Number(CLEAN_RUN.exec(clean.summary)?.[1]), crashes, since: clean.time };
}
