import { join } from "node:path";
import type { Env } from "../../process/group.ts";
import { attachDaemon } from "../daemon/launch.ts";
import type { DaemonAddress } from "../daemon/protocol.ts";
import { Display } from "../display.ts";
import { invariants } from "../invariants/invariants.ts";
import {
  exitCodeOfMatrix,
  formatMatrix,
  type MutantResult,
  matrixOf,
  parseKiller,
  scoreMutant,
} from "../mutants/matrix.ts";
import { writeAtomically } from "../report/files.ts";
import { shardOf } from "../report/index.ts";
import { createRedactor } from "../report/redact.ts";
import { filesOf, readCatalogue, select } from "../runner/catalogue.ts";
import type { Execution } from "../runner/run.ts";
import { runSuites } from "../runner/vitest.ts";
import { type Mutant, mutantNames, readMutant } from "../subjects/mutant.ts";
import { prepareReportDir } from "./run.ts";
import { findTarget } from "./target.ts";

export interface MutantsOptions {
  mutant?: string[];
  shard?: { index: number; count: number };
  jobs: number;
  control: boolean;
  reportDir: string;
}

export async function mutants(options: MutantsOptions, env: Env, signal: AbortSignal): Promise<number> {
  const catalogue = await readCatalogue(env);
  const all = await Promise.all((await mutantNames()).map(readMutant));
  const named = [...new Set(options.mutant ?? all.map(({ name }) => name))];
  const chosen = await Promise.all((options.shard ? shardOf(named, options.shard) : named).map(readMutant));
  await prepareReportDir(options.reportDir);

  using display = new Display(process.stderr, env);
  const runOn = async (address: DaemonAddress, those: Mutant[], mutant?: string): Promise<Execution> => {
    const ids = those.flatMap(({ killedBy }) => killedBy.map((id) => parseKiller(id).scenario));
    const selected = select(catalogue, { scenario: ids });
    let execution: Execution | undefined;
    await runSuites(filesOf(selected), {
      environment: { kind: "embedded", name: "mutants" },
      attach: () => attachDaemon(address),
      choice: { mutant },
      filter: { ids, repeat: 1 },
      selected,
      env,
      display: mutant ? new Display() : display,
      signal,
      conclude: async (happened) => {
        execution = happened;
        return 0;
      },
    });
    if (!execution) throw new Error("the scenarios were not run");
    return execution;
  };

  // A scenario that fails anyway would seem to catch every mutant.
  if (options.control && chosen.length > 0) {
    await using attachment = await (await findTarget({}, env)).attach({});
    requirePass(await runOn(attachment.daemon.address, chosen));
  }

  const waiting = [...chosen];
  const results: MutantResult[] = [];
  const work = async (): Promise<void> => {
    await using attachment = await (await findTarget({}, env)).attach({});
    for (let mutant = waiting.shift(); mutant && !signal.aborted; mutant = waiting.shift()) {
      const title = `Mutant ${mutant.name} (${chosen.length - waiting.length} of ${chosen.length})`;
      display.step(title, "started");
      const { attempts, error, credentials } = await runOn(attachment.daemon.address, [mutant], mutant.name);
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

  const toProve = [...catalogue.filter(({ judges }) => !judges.includes("environment")), ...invariants].map(
    ({ id }) => id,
  );
  const matrix = matrixOf(results, all, toProve);
  await writeAtomically({ [join(options.reportDir, "mutants.json")]: `${JSON.stringify(matrix, null, 2)}\n` });
  console.log(`\n${formatMatrix(matrix)}`);
  return exitCodeOfMatrix(matrix);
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
