import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { type RunningProcess, startProcess } from "../../src/process/group.ts";
import { readResults } from "../../src/report/store.ts";
import type { Results } from "../../src/verdict/schema.ts";
import { type Bench, binary, type Kept } from "./bench.ts";
import { seconds } from "./figures.ts";
import { requirePassed } from "./work.ts";

export interface TimedRun {
  /** Of the whole command, in seconds. */
  time: number;
  results: Results;
  reportDir: string;
}

/** Times `func-conformance run`, which has to reach a verdict. `label` names the directory of its reports. */
export async function timeRun(
  bench: Bench,
  label: string,
  flags: string[],
  onStart?: (run: RunningProcess) => void,
): Promise<TimedRun> {
  const reportDir = await mkdtemp(join(bench.reports, `${label}-`));
  const time = await timeCommand(bench, ["run", ...flags, "--report-dir", reportDir], onStart);
  return { time, results: await readResults(reportDir), reportDir };
}

/** How many seconds a command of `func-conformance` takes to reach a verdict. */
export async function timeCommand(
  { dir, env, signal }: Bench,
  args: string[],
  onStart?: (run: RunningProcess) => void,
): Promise<number> {
  signal?.throwIfAborted();
  const run = startProcess(process.execPath, [binary("func-conformance"), ...args], { cwd: dir, env });
  onStart?.(run);
  // It gets the time that it needs to remove its environment.
  const interrupt = (): void => run.kill("SIGINT");
  signal?.addEventListener("abort", interrupt);
  const time = await seconds(() => run.exited);
  signal?.removeEventListener("abort", interrupt);
  signal?.throwIfAborted();
  const { code } = await run.exited;
  if (code > 1) throw new Error(`${args.join(" ")} exited with ${code}:\n${run.tail().slice(-2000).trim()}`);
  return time;
}

/** Times a run of scenarios that all have to pass. */
export async function timeScenarios(bench: Bench, ids: string[], flags: string[] = []): Promise<TimedRun> {
  const run = await timeRun(bench, ids.join("+"), [...ids.flatMap((id) => ["--scenario", id]), ...flags]);
  requirePassed(run.results, ids);
  return run;
}

/** The first run on an environment also unpacks its images. */
export async function warmUp(bench: Bench, { name }: Kept): Promise<void> {
  await timeScenarios(bench, ["secret-handover"], ["--name", name]);
}
