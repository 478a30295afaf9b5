import { access, constants, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { isDiskFull, messageOf, UsageError } from "../../process/errors.ts";
import type { Env } from "../../process/group.ts";
import { Display, usesColour } from "../display.ts";
import { patienceFactor } from "../patience.ts";
import {
  exitCodeOf,
  formatVerdict,
  judge,
  readBaseline,
  shardOf,
  writeBaseline,
  writeReports,
} from "../report/index.ts";
import { readCatalogue, type Selection, select } from "../runner/catalogue.ts";
import { type Execution, execute } from "../runner/execute.ts";
import { checkChoice } from "../subjects/choice.ts";
import type { SubjectChoice } from "../subjects/subjects.ts";
import { interruptSignal } from "./interrupt.ts";
import { findTarget, type TargetOptions } from "./target.ts";

export interface RunOptions extends TargetOptions, Selection, SubjectChoice {
  baseline?: string;
  writeBaseline?: string;
  reportDir: string;
  shard?: { index: number; count: number };
  repeat: number;
}

export async function run(options: RunOptions, env: Env): Promise<number> {
  const { shard, level, reportDir, repeat } = options;
  // All that can be wrong with the command line is found before anything starts.
  patienceFactor(env);
  const overall = select(await readCatalogue(), options);
  const selectedOverall = overall.map(({ id }) => id);
  const ids = shard ? shardOf(selectedOverall, shard) : selectedOverall;
  const baseline = options.baseline === undefined ? undefined : await readBaseline(options.baseline);
  const target = await findTarget(options, env);
  const choice = await checkChoice(options, target.kind, env);
  await prepareReportDir(reportDir);

  using interrupt = interruptSignal();
  let execution: Execution;
  {
    using display = new Display(process.stderr, env);
    if (target.running) display.line(`Using the ${target.kind} environment "${target.name}", which is already up`);
    execution = await execute({
      environment: { kind: target.kind, name: target.name },
      attach: () => target.attach(choice),
      selected: overall.filter(({ id }) => ids.includes(id)),
      choice,
      repeat,
      env,
      display,
      signal: interrupt.signal,
    });
  }

  const report = judge({ ...execution, selectedOverall, shard, rerun: rerunCommand(options) }, { baseline, level });
  await writeReports(report, reportDir);
  console.error(`\nReport: ${join(reportDir, "report.html")}`);
  if (options.keep && !execution.error)
    console.error(`The environment is still up. Remove it with: func-conformance env down --name ${target.name}`);
  console.log(`\n${formatVerdict(report, { colour: usesColour(process.stdout, env) })}`);
  if (options.writeBaseline !== undefined) await writeBaseline(options.writeBaseline, report, baseline);
  return exitCodeOf(report);
}

export async function prepareReportDir(dir: string): Promise<void> {
  try {
    await mkdir(dir, { recursive: true });
    await access(dir, constants.W_OK);
  } catch (error) {
    const message = `cannot write reports to ${dir}: ${messageOf(error)}`;
    throw isDiskFull(error) ? new Error(message) : new UsageError(message);
  }
}

/** The flags that choose the environment and the subjects, as the user gave them. */
function rerunCommand(options: RunOptions): string[] {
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
  };
  const given = Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : [flag, value]));
  return ["npx", "func-conformance", "run", ...given, ...(options.operatorInstalled ? ["--operator-installed"] : [])];
}
