import { join } from "node:path";
import type { Env } from "../process/group.ts";
import { type Display, usesColour } from "../report/display.ts";
import { writeReports } from "../report/store.ts";
import { formatVerdict } from "../report/terminal.ts";
import { checkChoice } from "../subjects/choice.ts";
import { patienceFactor } from "../subjects/patience.ts";
import { pinnedReleases, SubjectFetcher } from "../subjects/releases/fetcher.ts";
import { unlessMisuse } from "../util/errors.ts";
import { readBaseline, writeBaseline } from "../verdict/baseline.ts";
import { exitCodeOf, isKnownFailure, judge } from "../verdict/judge.ts";
import type { RunRecord } from "../verdict/results.ts";
import { checkFeatures, type PlanOptions } from "./options.ts";
import type { Execution, Plan } from "./run.ts";
import { findTarget, howToRemove } from "./target.ts";

export interface Surroundings extends Partial<Pick<RunRecord, "selectedOverall" | "shard">> {
  env: Env;
  display: Display;
  signal?: AbortSignal | undefined;
}

/** Plans a run that ends in a verdict and reports. All that can be wrong with the options is found here. */
export async function planRun(options: PlanOptions, surroundings: Surroundings): Promise<Plan> {
  const { level, profile, require = [], reportDir = "results", repeat = 1 } = options;
  const { env, display, shard, signal } = surroundings;
  patienceFactor(env);
  checkFeatures(require);
  const baseline = options.baseline === undefined ? undefined : await readBaseline(options.baseline);
  const target = await findTarget(options, env);
  const named = await checkChoice(options, target.kind, env);
  const fetcher = new SubjectFetcher({ kind: target.kind, env, display, signal });
  const fetched = await fetcher.fetch(named).catch(unlessMisuse);
  const choice = fetched instanceof Error ? named : fetched;
  if (target.running) display.line(`Using the ${target.kind} environment "${target.name}", which is already up`);

  const conclude = async (execution: Execution): Promise<number> => {
    const { selectedOverall = execution.selected.map(({ id }) => id) } = surroundings;
    const record = {
      ...execution,
      selectedOverall,
      shard,
      rerun: rerunCommand({ ...options, ...pinnedReleases(choice) }),
    };
    const report = judge(record, { baseline, level, profile, require });
    await writeReports(report, reportDir);
    display.stop();
    display.line(`\nReport: ${join(reportDir, "report.html")}`);
    if (options.keep && !execution.error) display.line(`The environment is still up. ${howToRemove(target)}`);
    console.log(`\n${formatVerdict(report, { colour: usesColour(process.stdout, env), reportDir })}`);
    if (options.writeBaseline !== undefined) await writeBaseline(options.writeBaseline, report, baseline);
    return exitCodeOf(report);
  };
  return {
    environment: { kind: target.kind, name: target.name },
    attach: () => (fetched instanceof Error ? Promise.reject(fetched) : target.attach(choice)),
    choice,
    filter: { level, profile, repeat },
    env,
    display,
    isKnown: ({ attempt, credentials }) => isKnownFailure(attempt, credentials, baseline),
    conclude,
  };
}

/** The flags that choose the environment, the subjects and the gate, as the user gave them. */
export function rerunCommand(options: PlanOptions): string[] {
  const flags = {
    "--env": options.env === "embedded" ? undefined : options.env,
    "--name": options.name,
    // A kept environment remembers these, and refuses them.
    ...(options.keep
      ? { "--name": options.name ?? options.env ?? "embedded" }
      : { "--context": options.context, "--kubeconfig": options.kubeconfig, "--registry": options.registry }),
    "--cli": options.cli,
    "--operator": options.operator,
    "--operator-image": options.operatorImage,
    "--operator-manifest": options.operatorManifest,
    "--operator-cli": options.operatorCli,
    "--func-util": options.funcUtil,
    "--config": options.config,
    "--mutant": options.mutant,
    "--profile": options.profile === "all" ? undefined : options.profile,
  };
  return [
    ...["npx", "func-conformance", "run"],
    ...Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : [flag, value])),
    ...(options.require ?? []).flatMap((feature) => ["--require", feature]),
    ...(options.operatorInstalled ? ["--operator-installed"] : []),
  ];
}
