import { bareStartSeconds } from "./bare.ts";
import type { Bench } from "./bench.ts";
import { type Figure, inB, median, unitFigure } from "./figures.ts";
import type { Options } from "./options.ts";
import { pairSubjects } from "./pair.ts";
import { type TimedRun, timeScenarios } from "./run.ts";
import { describeSubjects } from "./work.ts";

export async function measureGoRebuild(bench: Bench, options: Options): Promise<Figure[]> {
  const rebuild = (): Promise<TimedRun> =>
    timeScenarios(bench, ["middleware-outdated-rebuild"], [...pairSubjects(options), "--runtime", "go"]);
  // This one fills Go's caches.
  const first = await rebuild();
  const [bare, times]: [number[], number[]] = [[], []];
  while (times.length < bench.rounds) {
    bare.push(await bareStartSeconds(bench));
    times.push((await rebuild()).time);
  }
  const b = median(bare);
  return [
    unitFigure(b),
    {
      what: "the real pair's rebuild of a Go function",
      ...inB(median(times), b, describeSubjects(first.results)),
      atMost: 8,
      profile: [`${first.time.toFixed(1)} s for the first run, which does not count`],
    },
  ];
}
