import { join } from "node:path";
import { partition } from "es-toolkit";
import { sideOf } from "../contract/sides.ts";
import { environmentTraits } from "../environments/environment.ts";
import { claimReportDir } from "../report/claim.ts";
import type { Cell } from "../report/matrix/placing.ts";
import { writeMatrix } from "../report/matrix/store.ts";
import type { Matrix } from "../report/matrix/summary.ts";
import { conclude } from "../run/conclude.ts";
import { execute } from "../run/execute.ts";
import type { PlanOptions } from "../run/options.ts";
import { type Plan, planRuns, type Surroundings } from "../run/plan.ts";
import { findScope, type Scope, type ScopeOptions } from "../run/scope.ts";
import { findTarget, hold, howToRemove } from "../run/target.ts";
import { readSubjectConfig } from "../subjects/descriptor.ts";
import { UsageError } from "../util/errors.ts";
import { plural, printable } from "../util/text.ts";
import type { RunRecord } from "../verdict/results.ts";
import { type Axes, type Pairing, pairingsOf } from "./pairings.ts";
import { type Loan, type Setting, SharedResults } from "./sharing.ts";

export interface MatrixOptions extends Axes, ScopeOptions, Omit<PlanOptions, keyof Axes> {
  reportDir: string;
}

/** Runs every pairing on one environment, and writes each one's reports and the table. */
export async function runMatrix(options: MatrixOptions, surroundings: Omit<Surroundings, "target">): Promise<Matrix> {
  const {
    cli: _a,
    funcUtil: _b,
    operator: _c,
    operatorImage: _d,
    operatorManifest: _e,
    operatorCli: _f,
    ...common
  } = options;
  const { env, display } = surroundings;
  const startedAt = Date.now();
  await using _claim = await claimReportDir(options.reportDir, { writes: "matrix" });
  refuseFlagsOfOneRun(options);
  const scope = await findScope(options, env);
  await using target = hold(await findTarget(options, env));
  const pairings = pairingsOf(options, environmentTraits[target.kind].runsImages);
  await refuseOneNameForSeveral(options.config, pairings);
  const runs = pairings.flatMap((pairing) => {
    const run = { ...common, ...pairing.choice, reportDir: join(options.reportDir, pairing.reportDir) };
    return pairing.cliFuncUtil ? [run, { ...run, funcUtil: pairing.cliFuncUtil }] : [run];
  });
  const plans = await planRuns(runs, { ...surroundings, target });

  const shared = new SharedResults(scope.selected);
  const cells: Cell[] = [];
  for (const pairing of pairings) {
    const [plan, cliPlan] = plans.splice(0, pairing.cliFuncUtil ? 2 : 1) as [Plan, Plan?];
    const { cli, operator, reportDir } = pairing;
    if (!plan.signal?.aborted)
      display.line(printable(`\nPairing ${cells.length + 1} of ${pairings.length}: ${cli} with ${operator}`));
    const record = await runPairing(pairing, [plan, cliPlan], scope, shared).catch((obstacle) => {
      // Bad usage, such as a cluster that cannot be used. Once there are results, they are worth more than its exit code.
      if (cells.length === 0) throw obstacle;
      return execute({ ...plan, obstacle }, scope);
    });
    const { records: _records, ...results } = await conclude(plan, record);
    const drivesCli = !isPod(plan.choice) && plan.choice.operatorCli === plan.choice.cli;
    cells.push({ cli, operator, reportDir, drivesCli, results });
  }

  // Written while the environment is still up, so that nothing about its removal can lose it.
  const table = { cells, startedAt: new Date(startedAt).toISOString(), durationMs: Date.now() - startedAt };
  await writeMatrix(table, options.reportDir);
  if (options.keep && cells.some(({ results }) => results.features))
    display.line(`The environment is still up. ${howToRemove(target)}`);
  return table;
}

/** A cluster has one func-util at a time. So where the CLI needs another, what judges only the CLI is a run of its own. */
async function runPairing(
  pairing: Pairing,
  [plan, cliPlan]: [Plan, Plan | undefined],
  scope: Scope,
  shared: SharedResults,
): Promise<RunRecord> {
  if (!cliPlan) return runPart(pairing, plan, scope, scope.selected, shared);
  const [ofCli, others] = partition(scope.selected, ({ judges }) => sideOf(judges) === "cli");
  const first = await runPart(pairing, cliPlan, scope, ofCli, shared);
  const rest = await runPart(pairing, plan, scope, others, shared);
  return {
    ...rest,
    startedAt: first.startedAt,
    durationMs: first.durationMs + rest.durationMs,
    attempts: [...first.attempts, ...rest.attempts],
    credentials: [...first.credentials, ...rest.credentials],
    error: first.error ?? rest.error,
  };
}

/** Runs what no earlier pairing has answered, and resolves with that and the shared results as one run. */
async function runPart(
  pairing: Pairing,
  plan: Plan,
  scope: Scope,
  part: Scope["selected"],
  shared: SharedResults,
): Promise<RunRecord> {
  let setting: Setting | undefined;
  let loan: Loan = { attempts: [], credentials: [] };
  const own = await execute(plan, scope, (subjects, environment) => {
    setting = { pairing, subjects, environment };
    const { attempts, credentials } = shared.lend(setting);
    loan = { attempts: attempts.filter(({ id }) => part.some((scenario) => scenario.id === id)), credentials };
    const lent = new Set(loan.attempts.map(({ id }) => id));
    if (lent.size > 0) plan.display.line(`${plural(lent.size, "result")} shared with earlier pairings`);
    return part.filter(({ id }) => !lent.has(id));
  });
  if (setting) shared.keep(setting, own);
  return {
    ...own,
    attempts: [...own.attempts, ...loan.attempts],
    credentials: [...own.credentials, ...loan.credentials],
    // The operator may have used a right in a scenario that did not run here.
    unusedRights: loan.attempts.some(({ involved }) => involved?.includes("operator")) ? undefined : own.unusedRights,
  };
}

/** Once the subjects are fetched, an image is left only where it runs as a pod. */
function isPod({ operatorImage, operatorInstalled }: Plan["choice"]): boolean {
  return Boolean(operatorImage ?? operatorInstalled);
}

function refuseFlagsOfOneRun({ writeBaseline }: MatrixOptions): void {
  if (writeBaseline !== undefined) {
    throw new UsageError(
      "a baseline is of one pairing. Write it afterwards: report merge CELL_DIR --report-dir CELL_DIR --write-baseline FILE",
    );
  }
}

async function refuseOneNameForSeveral(file: string | undefined, pairings: Pairing[]): Promise<void> {
  const config = await readSubjectConfig(file);
  for (const role of ["cli", "operator"] as const) {
    const { descriptor, version } = config[role];
    if ((descriptor ?? version) !== undefined && new Set(pairings.map((pairing) => pairing[role])).size > 1)
      throw new UsageError(`${file} gives one descriptor or version for the ${role}, but this matrix has several`);
  }
}
