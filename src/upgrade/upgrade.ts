import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Failure } from "../contract/failure.ts";
import { DaemonClient } from "../daemon/client.ts";
import { fromWire } from "../daemon/rpc.ts";
import { environmentTraits } from "../environments/environment.ts";
import { shellCommand } from "../process/shell.ts";
import { claimReportDir } from "../report/claim.ts";
import { writeReports } from "../report/store.ts";
import { writeUpgrade } from "../report/upgrade/store.ts";
import { type BaseOptions, sidesOf } from "../run/base.ts";
import type { PlanOptions } from "../run/options.ts";
import { type Plan, planRuns, type Surroundings } from "../run/plan.ts";
import { Run } from "../run/run.ts";
import { findTarget } from "../run/target.ts";
import { readSubjectConfig } from "../subjects/descriptor.ts";
import { operatorCliInCluster } from "../subjects/releases/names.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { judge } from "../verdict/judge.ts";
import { infoOf } from "../verdict/results.ts";
import type { Results } from "../verdict/schema.ts";
import type { First, Upgrade } from "../verdict/upgrade-schema.ts";
import { type Happened, upgradeOf } from "./evidence.ts";
import { readOwnCluster } from "./own-cluster.ts";
import { runTrial } from "./trial.ts";

export interface UpgradeOptions extends PlanOptions, BaseOptions {
  reportDir: string;
}

/** Tries the upgrade from the base to the subjects, and writes the answer. `command` runs it again. */
export async function runUpgrade(
  { context, kubeconfig, ...options }: UpgradeOptions,
  command: string[],
  surroundings: Omit<Surroundings, "target">,
): Promise<Upgrade> {
  const startedAt = Date.now();
  const trialDir = join(options.reportDir, "trial");
  await using _claim = await claimReportDir(options.reportDir, { writes: "upgrade" });
  await using _trialClaim = await claimReportDir(trialDir);
  if (options.operatorInstalled)
    throw new UsageError(
      "an upgrade replaces the operator, so name it and its manifest instead of --operator-installed",
    );
  if (context === "" || (kubeconfig !== undefined && context === undefined))
    throw new UsageError("name your own cluster with --context");
  const target = await findTarget(options, surroundings.env);
  const { isUsers, runsImages } = environmentTraits[target.kind];
  if (isUsers) {
    throw new UsageError(
      "an upgrade replaces the CRD, so it is tried on embedded or kind. With --context, your own cluster is only read",
    );
  }
  const sides = sidesOf(options);
  const inCluster = (side: PlanOptions): PlanOptions => ({
    ...side,
    operatorCli: side.operatorCli ?? operatorCliInCluster(side, runsImages),
  });
  const cluster = context === undefined ? undefined : await readOwnCluster(context, kubeconfig, surroundings.env);
  const [base, head] = await planRuns([inCluster(sides.base), inCluster(sides.head)], { ...surroundings, target });

  const happened: Happened = { base, head, changes: await changesBetween(base, head), cluster };
  const userSecrets = [...base.userSecrets, ...head.userSecrets];
  const run = new Run({ ...base, obstacle: base.obstacle ?? head.obstacle, userSecrets });
  try {
    await tryOut(run, happened);
  } catch (error) {
    if (error instanceof UsageError && error !== run.plan.obstacle) throw error;
    run.fail(messageOf(error));
  } finally {
    await run[Symbol.asyncDispose]();
  }

  const report = await writeTrial(run, happened, command, trialDir);
  const times = { startedAt: new Date(startedAt).toISOString(), durationMs: Date.now() - startedAt };
  const upgrade = upgradeOf(happened, report, times);
  await writeUpgrade(upgrade, options.reportDir);
  return upgrade;
}

/** By how they are named. A copy under another name is tried like any new program. */
async function changesBetween(base: Plan, head: Plan): Promise<First[]> {
  const [from, to] = await Promise.all(
    [base, head].map(async ({ choice: { cli, config: file, origins: _, ...operator } }) => {
      const { features, ...config } = await readSubjectConfig(file);
      // A mutant edits the reference pair, wherever that takes part.
      const { mutant, ...rest } = operator;
      const hasReference = !(rest.operatorImage ?? (rest.operator && rest.operatorCli));
      return {
        cli: [cli ?? mutant, config.cli, features],
        operator: [JSON.stringify(rest), hasReference && mutant, config.operator, features],
      };
    }),
  );
  return (["cli", "operator"] as const).filter((subject) => !isDeepStrictEqual(from?.[subject], to?.[subject]));
}

/** Adds to `happened` as it goes, so that all is there however it ends. */
async function tryOut(run: Run, happened: Happened): Promise<void> {
  const { base, head, changes, cluster } = happened;
  const { funcConformance: context, funcConformanceDown } = await run.ready;
  if (funcConformanceDown) happened.baseDown = fromWire(funcConformanceDown).message;
  if (!context) return;
  using daemon = await DaemonClient.connect(context.daemon);
  const next = changes.length === 0 ? context.subjects : await daemon.call("standBy", head.choice).catch(asFailure);
  if (next instanceof Failure) {
    happened.headDown = next;
    return;
  }
  happened.subjects = { base: context.subjects, head: next };
  const whyNoBuilds = [context.subjects, next]
    .map(({ whyUnavailable }) => whyUnavailable["operator:builds"])
    .find(Boolean);
  if (whyNoBuilds) throw new UsageError(`an upgrade cannot be judged without the operator's rebuilds: ${whyNoBuilds}`);

  const route = {
    base: { choice: base.choice, subjects: context.subjects },
    head: { choice: head.choice, subjects: next },
    changes,
    functions: cluster?.functions ?? [],
  };
  const subjects = { ...context.subjects, userSecrets: run.plan.userSecrets };
  happened.trial = await runTrial({ ...context, subjects }, daemon, route, base.display);
}

function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  throw error;
}

/** The usual report, for each function's timeline. It also takes the credentials out of what the subjects said. */
async function writeTrial(run: Run, { trial }: Happened, command: string[], dir: string): Promise<Results> {
  const record = run.record(trial?.outcomes ?? []);
  const attempts = record.attempts.map((attempt) => ({ ...attempt, judges: [] }));
  const selected = attempts.map(infoOf);
  const selectedOverall = selected.map(({ id }) => id);
  const judged = judge({ ...record, attempts, selected, selectedOverall, invariants: [], named: [], rerun: command });
  // No function can be tried alone.
  const report = { ...judged, scenarios: judged.scenarios.map((each) => ({ ...each, rerun: shellCommand(command) })) };
  await writeReports(report, dir);
  return report;
}
