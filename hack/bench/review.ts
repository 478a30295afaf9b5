import { existsSync } from "node:fs";
import { mkdtemp, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { reviewSchema } from "../../src/report/review/review.ts";
import { bareStartSeconds } from "./bare.ts";
import type { Bench } from "./bench.ts";
import { type Figure, inB, median, medianOf, unitFigure } from "./figures.ts";
import type { Options } from "./options.ts";
import { pairFlags, pairSubjects } from "./pair.ts";
import { timeCommand } from "./run.ts";

export const reviewFlags = [...pairFlags, "base-report", "changes"] as const;

/** The files of a change that take the place of the pair's. */
const PROGRAMS = { "pair-cli": "func", "pair-func-util": "func-util", "pair-operator": "operator" };

export async function measureReview(bench: Bench, options: Options): Promise<Figure[]> {
  const { changes = "", "base-report": base = "" } = options;
  const b = await medianOf(bench.rounds, () => bareStartSeconds(bench));
  const [times, profile]: [number[], string[]] = [[], []];
  for (const name of await readdir(changes)) {
    const built = Object.entries(PROGRAMS).map(([flag, file]) => [flag, join(changes, name, file)] as const);
    const subjects = pairSubjects({ ...options, ...Object.fromEntries(built.filter(([, file]) => existsSync(file))) });
    const reportDir = await mkdtemp(join(bench.reports, "review-"));
    const flags = ["--base-report", base, "--diff", join(changes, name, "change.diff"), "--report-dir", reportDir];
    const time = await timeCommand(bench, ["review", ...subjects, ...flags]);
    const { verdict, ran } = reviewSchema.parse(JSON.parse(await readFile(join(reportDir, "review.json"), "utf8")));
    times.push(time);
    profile.push(`${name}: ${verdict}, ${ran.length} scenarios, ${time.toFixed(0)} s`);
  }
  const what = "a review with a stored base";
  return [unitFigure(b), { what, ...inB(median(times), b, `${times.length} changes`), atMost: 20, profile }];
}
