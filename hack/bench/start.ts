import { bareStartSeconds } from "./bare.ts";
import { type Bench, keepEnvironment } from "./bench.ts";
import { type Figure, inB, median, unitFigure } from "./figures.ts";
import { timeScenarios, warmUp } from "./run.ts";

export async function measureStart(bench: Bench): Promise<Figure[]> {
  const handover = async (...flags: string[]): Promise<number> =>
    (await timeScenarios(bench, ["secret-handover"], flags)).time;
  const times = { bare: [] as number[], ready: [] as number[], cold: [] as number[], kept: [] as number[] };
  // In turns with B, so that a change in the machine's speed affects them alike.
  for (let round = 0; round < bench.rounds; round++) {
    times.bare.push(await bareStartSeconds(bench));
    times.cold.push(await handover());
    const started = performance.now();
    await using kept = await keepEnvironment(bench);
    times.ready.push((performance.now() - started) / 1000);
    await warmUp(bench, kept);
    times.kept.push(await handover("--name", kept.name));
  }
  const b = median(times.bare);
  return [
    unitFigure(b),
    { what: "env up", ...inB(median(times.ready), b), atMost: 1.75 },
    { what: "secret-handover from nothing running", ...inB(median(times.cold), b), atMost: 5 },
    { what: "secret-handover on a kept environment", ...inB(median(times.kept), b), atMost: 3 },
  ];
}
