import { bareStartSeconds } from "./bare.ts";
import type { Bench } from "./bench.ts";
import { type Figure, inB, median, unitFigure } from "./figures.ts";
import { asFlags, type Options } from "./options.ts";
import { type TimedRun, timeScenarios } from "./run.ts";
import { describeSubjects } from "./work.ts";

const SCENARIO = "middleware-outdated-rebuild";

export const pairFlags = ["pair-cli", "pair-func-util", "pair-operator", "pair-operator-manifest"] as const;

export async function measurePair(bench: Bench, options: Options): Promise<Figure[]> {
  const bare: number[] = [];
  const runs: TimedRun[] = [];
  while (runs.length < bench.rounds) {
    bare.push(await bareStartSeconds(bench));
    runs.push(await pairOnEmbedded(bench, options));
  }
  const b = median(bare);
  const middle = median(runs.map(({ time }) => time));
  const { time, results } = runs.find((run) => run.time === middle) as TimedRun;
  const inside = (results.scenarios[0]?.durationMs ?? 0) / 1000;
  return [
    unitFigure(b),
    {
      what: `the real pair's ${SCENARIO}`,
      ...inB(time, b, describeSubjects(results)),
      atMost: 4,
      profile: [`${inside.toFixed(1)} s in the scenario, ${(time - inside).toFixed(1)} s to start and to clean up`],
    },
  ];
}

/** The flags of `run` that name the pair. */
export function pairSubjects(options: Options): string[] {
  return asFlags({
    cli: options["pair-cli"],
    "func-util": options["pair-func-util"],
    operator: options["pair-operator"],
    "operator-manifest": options["pair-operator-manifest"],
    "operator-cli": options["pair-cli"],
    config: options["pair-config"],
  });
}

export function pairOnEmbedded(bench: Bench, options: Options): Promise<TimedRun> {
  return timeScenarios(bench, [SCENARIO], pairSubjects(options));
}

/** The operator's image brings its own func, and the cluster pulls func-util. */
export function pairOnKind(bench: Bench, options: Options): Promise<TimedRun> {
  const flags = asFlags({
    env: "kind",
    cli: options["pair-cli"],
    "operator-image": options["pair-operator-image"],
    "operator-manifest": options["pair-operator-manifest"],
  });
  return timeScenarios(bench, [SCENARIO], flags);
}
