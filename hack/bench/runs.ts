import { defaultCacheDir } from "../../src/environments/tools/index.ts";
import { keptEnvironments } from "../../src/harness/host/records.ts";
import { readCatalogue } from "../../src/harness/runner/catalogue.ts";
import { UsageError } from "../../src/process/errors.ts";
import { startProcess } from "../../src/process/group.ts";
import { type Bench, binary, command, keepEnvironment } from "./bench.ts";
import { type Figure, medianOf, seconds } from "./figures.ts";
import { usageOf } from "./usage.ts";

const TIMES = 5;
const HANDOVER = ["run", "--scenario", "secret-handover"];
const MAIN_SCENARIOS = ["deploy-from-git", "middleware-outdated-rebuild", "secret-handover"];

const inB = (time: number, b: number): Pick<Figure, "value" | "unit" | "detail"> => ({
  value: time / b,
  unit: "B",
  detail: `${time.toFixed(2)} s`,
});

export async function measureStart(bench: Bench, b: number): Promise<Figure[]> {
  const ready = await medianOf(TIMES, async () => {
    const started = performance.now();
    await using _kept = await keepEnvironment(bench);
    return (performance.now() - started) / 1000;
  });
  const handover = (...args: string[]): Promise<number> =>
    medianOf(TIMES, () => seconds(() => command(bench, "func-conformance", ...HANDOVER, ...args)));
  const cold = await handover();
  await using kept = await keepEnvironment(bench);
  return [
    { what: "env up", ...inB(ready, b), atMost: 1.75 },
    { what: "secret-handover from nothing running", ...inB(cold, b), atMost: 4 },
    { what: "secret-handover on a kept environment", ...inB(await handover("--name", kept.name), b), atMost: 2 },
  ];
}

export async function measureCatalogue({ dir, env, signal }: Bench, b: number): Promise<Figure[]> {
  const { length } = await readCatalogue();
  const started = performance.now();
  const run = startProcess(process.execPath, [binary("func-conformance"), "run"], { cwd: dir, env });
  signal?.addEventListener("abort", () => run.kill("SIGINT"));
  const usage = await usageOf(run.pid ?? 0, run.exited);
  const time = (performance.now() - started) / 1000;
  signal?.throwIfAborted();
  if ((await run.exited).code !== 0) throw new Error(`the catalogue did not pass:\n${run.tail()}`);
  const detail = `${length} scenarios in ${time.toFixed(0)} s`;
  return [
    { what: "the catalogue, for each scenario", ...inB(time / length, b), detail, atMost: 0.4, profile: usage.cpu },
    { what: "the catalogue, peak memory", value: usage.peakMegabytes, unit: "MB", atMost: 2000, profile: usage.memory },
  ];
}

export async function measureKind(bench: Bench): Promise<Figure[]> {
  if ((await keptEnvironments(defaultCacheDir(bench.env))).some(({ name }) => name === "kind")) {
    throw new UsageError("a kind environment is up, and `run` would use it. Remove it with `env down --name kind`");
  }
  const selection = MAIN_SCENARIOS.flatMap((id) => ["--scenario", id]);
  const on = (kind: string): Promise<number> =>
    seconds(() => command(bench, "func-conformance", "run", "--env", kind, ...selection));
  const [embedded, kind] = [await on("embedded"), await on("kind")];
  const detail = `${embedded.toFixed(0)} s and ${kind.toFixed(0)} s`;
  return [{ what: "embedded is faster than kind by", value: kind / embedded, unit: "times", detail, atLeast: 5 }];
}
