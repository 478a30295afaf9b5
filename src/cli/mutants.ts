import { join } from "node:path";
import { type Attachment, attachDaemon } from "../daemon/launch.ts";
import type { DaemonAddress } from "../daemon/protocol.ts";
import { runNullSubject, type Trial } from "../mutants/null-run.ts";
import { isSound, type NullResult, type NullSubject, readNullSubjects } from "../mutants/null-subjects.ts";
import {
  exitCodeOfScores,
  formatScores,
  type MutantResult,
  parseKiller,
  scoreMutant,
  scoresOf,
} from "../mutants/scores.ts";
import type { Env } from "../process/group.ts";
import { createRedactor } from "../record/redact.ts";
import { Display } from "../report/display.ts";
import { filesOf, type Listed, readCatalogue, select } from "../run/catalogue.ts";
import type { Execution } from "../run/run.ts";
import { shardOf } from "../run/shard.ts";
import { findTarget } from "../run/target.ts";
import { executeSuites } from "../run/vitest.ts";
import { invariants } from "../scenario/invariants/invariants.ts";
import { type Mutant, readMutant, readMutants } from "../subjects/mutant.ts";
import { UsageError } from "../util/errors.ts";
import { writeAtomically } from "../util/files.ts";
import { prepareReportDir } from "./run.ts";

export interface MutantsOptions {
  mutant?: string[];
  /** These two narrow the scenarios of the null subjects. */
  suite?: string[];
  scenario?: string[];
  shard?: { index: number; count: number };
  jobs: number;
  control: boolean;
  reportDir: string;
}

export async function mutants(options: MutantsOptions, env: Env, signal: AbortSignal): Promise<number> {
  const catalogue = await readCatalogue(env);
  const all = await readMutants();
  const nullSubjects = await readNullSubjects();
  const isMutant = (name: string): boolean => nullSubjects.every((subject) => subject.name !== name);
  const named = [...new Set(options.mutant?.filter(isMutant) ?? all.map(({ name }) => name))];
  const chosen = await Promise.all(shardOf(named, options.shard).map(readMutant));
  const nulls = planNullSubjects(nullSubjects, catalogue, options);
  await prepareReportDir(options.reportDir);

  using display = new Display(process.stderr, env);
  const newEnvironment = async (): Promise<Attachment> => (await findTarget({}, env)).attach({});
  const runOn = async (address: DaemonAddress, trial: Trial, shown = new Display()): Promise<Execution> => {
    const { ids, choice, crowding } = trial;
    const selected = select(catalogue, { scenario: ids });
    return executeSuites(filesOf(selected), {
      environment: { kind: "embedded", name: "mutants" },
      attach: () => attachDaemon(address),
      choice,
      filter: { ids, repeat: 1, crowding },
      selected,
      env: trial.env,
      display: shown,
      signal,
    });
  };

  // A scenario that fails anyway would seem to catch every mutant.
  if (options.control && chosen.length > 0) {
    await using attachment = await newEnvironment();
    requirePass(await runOn(attachment.daemon.address, { ids: chosen.flatMap(killersOf), choice: {}, env }, display));
  }

  const waiting = [...chosen];
  const results: MutantResult[] = [];
  const work = async (): Promise<void> => {
    await using attachment = await newEnvironment();
    for (let mutant = waiting.shift(); mutant && !signal.aborted; mutant = waiting.shift()) {
      const title = `Mutant ${mutant.name} (${chosen.length - waiting.length} of ${chosen.length})`;
      display.step(title, "started");
      const trial = { ids: killersOf(mutant), choice: { mutant: mutant.name }, env };
      const { attempts, error, credentials } = await runOn(attachment.daemon.address, trial);
      const redact = createRedactor(credentials);
      const result = scoreMutant(mutant, attempts, error);
      for (const check of result.checks) check.reason &&= redact(check.reason);
      results.push(result);
      display.step(title, result.killedBy.length > 0 ? "done" : "failed");
    }
  };
  const jobs = await Promise.allSettled(Array.from({ length: Math.min(options.jobs, chosen.length) }, work));
  for (const job of jobs) if (job.status === "rejected") throw job.reason;
  signal.throwIfAborted();

  // One at a time, since each fills the machine. A new environment has none of the last one's leavings to clear up.
  const nullResults: NullResult[] = [];
  for (const { subject, ids } of nulls) {
    await using attachment = await newEnvironment();
    const title = `Null subject ${subject.name} (${ids.length} scenarios)`;
    display.step(title, "started");
    const result = await runNullSubject(subject, ids, env, (trial) => runOn(attachment.daemon.address, trial));
    signal.throwIfAborted();
    nullResults.push(result);
    display.step(title, isSound(result) ? "done" : "failed");
  }

  const toProve = [...catalogue.filter(({ judges }) => !judges.includes("environment")), ...invariants].map(
    ({ id }) => id,
  );
  const scores = scoresOf(results, all, toProve, nullResults);
  await writeAtomically({ [join(options.reportDir, "mutants.json")]: `${JSON.stringify(scores, null, 2)}\n` });
  console.log(`\n${formatScores(scores)}`);
  return exitCodeOfScores(scores);
}

const killersOf = ({ killedBy }: Mutant): string[] => killedBy.map((killer) => parseKiller(killer).scenario);

/** Each chosen null subject with the scenarios that judge it. Every shard has a part of each one's scenarios. */
function planNullSubjects(
  all: NullSubject[],
  catalogue: Listed[],
  { mutant, suite, scenario, shard }: MutantsOptions,
): { subject: NullSubject; ids: string[] }[] {
  const selected = select(catalogue, { suite, scenario });
  const plans = all
    .filter(({ name }) => mutant?.includes(name) ?? true)
    .map((subject) => ({
      subject,
      ids: selected.filter(({ judges }) => judges.includes(subject.role)).map(({ id }) => id),
    }));
  if (plans.length === 0 && (suite || scenario)) {
    const names = all.map(({ name }) => name).join(", ");
    throw new UsageError(`--suite and --scenario are for null subjects, and --mutant names none. There are: ${names}`);
  }
  const unjudged = plans.filter(({ ids }) => ids.length === 0).map(({ subject }) => subject.name);
  if (unjudged.length > 0 && (mutant || unjudged.length === plans.length))
    throw new UsageError(`none of the selected scenarios judges ${unjudged.join(" or ")}`);
  return plans.map(({ subject, ids }) => ({ subject, ids: shardOf(ids, shard) })).filter(({ ids }) => ids.length > 0);
}

function requirePass({ error, attempts }: Execution): void {
  if (error) throw new Error(error);
  const unsound = attempts.filter(
    ({ status, invariants }) =>
      status === "failed" || status === "error" || invariants.some(({ violation }) => violation),
  );
  if (unsound.length > 0)
    throw new Error(`these do not pass even without a mutant: ${unsound.map(({ id }) => id).join(", ")}`);
}
