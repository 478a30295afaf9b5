import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { bareStartSeconds } from "./bare.ts";
import { type Bench, command } from "./bench.ts";
import { type Figure, inB, medianOf, seconds, unitFigure } from "./figures.ts";

const CASES = 100;

/** With the reference pair, any finding or error fails the command, so a time is only given for cases that all held. */
export async function measureExplore(bench: Bench): Promise<Figure[]> {
  const b = await medianOf(bench.rounds, () => bareStartSeconds(bench));
  const flags = ["--seed", "1", "--cases", `${CASES}`, "--report-dir", await mkdtemp(join(bench.reports, "explore-"))];
  const time = await seconds(() => command(bench, "func-conformance", "explore", ...flags));
  return [unitFigure(b), { what: "a case of explore", ...inB(time / CASES, b, `${CASES} cases`), atMost: 0.5 }];
}
