import { keptEnvironments } from "../../src/daemon/records.ts";
import { defaultCacheDir } from "../../src/environments/tools/index.ts";
import type { Bench } from "./bench.ts";
import { type Figure, medianOf } from "./figures.ts";
import type { Options } from "./options.ts";
import { pairOnEmbedded, pairOnKind } from "./pair.ts";
import { timeScenarios } from "./run.ts";
import { describeSubjects } from "./work.ts";

const MAIN_SCENARIOS = ["deploy-from-git", "middleware-outdated-rebuild", "secret-handover"];

export async function measureKind(bench: Bench): Promise<Figure[]> {
  await requireNoKind(bench);
  const on = async (kind: string): Promise<number> =>
    (await timeScenarios(bench, MAIN_SCENARIOS, ["--env", kind])).time;
  return [{ what: "embedded is faster than kind by", ...speedUp(await on("embedded"), await on("kind")), atLeast: 5 }];
}

export async function measurePairKind(bench: Bench, options: Options): Promise<Figure[]> {
  await requireNoKind(bench);
  const embedded = await medianOf(bench.rounds, async () => (await pairOnEmbedded(bench, options)).time);
  const { time, results } = await pairOnKind(bench, options);
  return [
    {
      what: "with the real pair, embedded is faster than kind by",
      ...speedUp(embedded, time),
      atLeast: 10,
      profile: [`on kind, ${describeSubjects(results)}`],
    },
  ];
}

function speedUp(embedded: number, kind: number): Pick<Figure, "value" | "unit" | "detail"> {
  return { value: kind / embedded, unit: "times", detail: `${embedded.toFixed(0)} s and ${kind.toFixed(0)} s` };
}

async function requireNoKind({ env }: Bench): Promise<void> {
  if ((await keptEnvironments(defaultCacheDir(env))).some(({ name }) => name === "kind")) {
    throw new Error("a kind environment is up, and `run` would use it. Remove it with `env down --name kind`");
  }
}
