import { defaultCacheDir } from "../../src/environments/tools/index.ts";
import { keptEnvironments } from "../../src/harness/daemon/records.ts";
import { readCatalogue } from "../../src/harness/runner/catalogue.ts";
import { UsageError } from "../../src/process/errors.ts";
import { startProcess } from "../../src/process/group.ts";
import { bareStartSeconds } from "./bare.ts";
import { type Bench, binary, command, keepEnvironment } from "./bench.ts";
import { type Figure, median, medianOf, seconds } from "./figures.ts";
import { usageOf } from "./usage.ts";

const ROUNDS = 5;
const HANDOVER = ["run", "--scenario", "secret-handover"];
const MAIN_SCENARIOS = ["deploy-from-git", "middleware-outdated-rebuild", "secret-handover"];

const unitFigure = (b: number): Figure => ({ what: "B, a bare etcd and kube-apiserver", value: b, unit: "s" });

const inB = (time: number, b: number): Pick<Figure, "value" | "unit" | "detail"> => ({
  value: time / b,
  unit: "B",
  detail: `${time.toFixed(2)} s`,
});

export async function measureStart(bench: Bench): Promise<Figure[]> {
  const handover = (...args: string[]): Promise<number> =>
    seconds(() => command(bench, "func-conformance", ...HANDOVER, ...args));
  const times = { bare: [] as number[], ready: [] as number[], cold: [] as number[], kept: [] as number[] };
  // In turns with B, so that a change in the machine's speed affects them alike.
  for (let round = 0; round < ROUNDS; round++) {
    times.bare.push(await bareStartSeconds(bench));
    times.cold.push(await handover());
    const started = performance.now();
    await using kept = await keepEnvironment(bench);
    times.ready.push((performance.now() - started) / 1000);
    // The first run on an environment also unpacks its images, which the run from nothing has counted.
    await handover("--name", kept.name);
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

export async function measureCatalogue(bench: Bench): Promise<Figure[]> {
  const { dir, env, signal } = bench;
  const b = await medianOf(ROUNDS, () => bareStartSeconds(bench));
  const { length } = await readCatalogue(env);
  const started = performance.now();
  const run = startProcess(process.execPath, [binary("func-conformance"), "run"], { cwd: dir, env });
  signal?.addEventListener("abort", () => run.kill("SIGINT"));
  const usage = await usageOf(run.pid ?? 0, run.exited);
  const time = (performance.now() - started) / 1000;
  signal?.throwIfAborted();
  if ((await run.exited).code !== 0) throw new Error(`the catalogue did not pass:\n${run.tail()}`);
  const detail = `${length} scenarios in ${time.toFixed(0)} s`;
  return [
    unitFigure(b),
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
