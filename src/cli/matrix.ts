import { join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { type Attachment, attachDaemon } from "../daemon/launch.ts";
import { type Axes, type Pairing, pairingsOf } from "../matrix/pairings.ts";
import { notRun, runPairing } from "../matrix/run-pairing.ts";
import { inRunningOrder, SharedResults } from "../matrix/sharing.ts";
import { writeMatrix } from "../matrix/store.ts";
import { type Cell, exitCodeOfMatrix } from "../matrix/summary.ts";
import { formatMatrix } from "../matrix/terminal.ts";
import type { Env } from "../process/group.ts";
import { Display, usesColour } from "../report/display.ts";
import { writeReports } from "../report/store.ts";
import { readCatalogue, select } from "../run/catalogue.ts";
import { checkFeatures } from "../run/options.ts";
import { rerunCommand } from "../run/plan.ts";
import type { Execution } from "../run/run.ts";
import { shardOf } from "../run/shard.ts";
import { findTarget, howToRemove } from "../run/target.ts";
import { checkChoice } from "../subjects/choice.ts";
import { readSubjectConfig } from "../subjects/descriptor.ts";
import { patienceFactor } from "../subjects/patience.ts";
import { pinnedReleases, SubjectFetcher } from "../subjects/releases/fetcher.ts";
import type { FetchedChoice } from "../subjects/subjects.ts";
import { messageOf, UsageError, unlessMisuse } from "../util/errors.ts";
import { printable } from "../util/text.ts";
import { readBaseline } from "../verdict/baseline.ts";
import { judge } from "../verdict/judge.ts";
import { prepareReportDir, type RunOptions } from "./run.ts";

export interface MatrixOptions extends Axes, Omit<RunOptions, keyof Axes> {}

/** Runs every pairing on one environment. Like `run`, it is for the process that `apart` starts. */
export async function matrix(options: MatrixOptions, env: Env, signal: AbortSignal): Promise<number> {
  const {
    cli: _cli,
    funcUtil: _util,
    operator: _operator,
    operatorImage: _image,
    operatorManifest: _manifest,
    ...common
  } = options;
  const { level, profile, require = [], shard, reportDir, repeat = 1 } = common;
  const startedAt = Date.now();
  using display = new Display(process.stderr, env);

  // All that can be wrong with the command line is found before anything starts.
  refuseFlagsOfOneRun(options);
  patienceFactor(env);
  checkFeatures(require);
  const overall = select(await readCatalogue(env), options);
  const selectedOverall = overall.map(({ id }) => id);
  const ids = shardOf(selectedOverall, shard);
  const selected = overall.filter(({ id }) => ids.includes(id));
  const baseline = options.baseline === undefined ? undefined : await readBaseline(options.baseline);
  const target = await findTarget(options, env);
  const pairings = pairingsOf(options, target.kind !== "embedded");
  await refuseOneNameForSeveral(options.config, pairings);
  const choices = new Map<Pairing, FetchedChoice | Error>();
  for (const pairing of inRunningOrder(pairings)) {
    const checked = checkChoice({ ...common, ...pairing.choice }, target.kind, env);
    choices.set(pairing, await checked.catch(unlessMisuse));
  }
  await prepareReportDir(reportDir);
  // A release that does not exist ends the command. One that cannot be fetched costs only its pairings.
  const fetcher = new SubjectFetcher({ kind: target.kind, env, display, signal });
  for (const [pairing, choice] of choices) {
    if (!(choice instanceof Error)) choices.set(pairing, await fetcher.fetch(choice).catch(unlessMisuse));
  }
  if (target.running) display.line(`Using the ${target.kind} environment "${target.name}", which is already up`);

  await using owned = new AsyncDisposableStack();
  let held: Promise<Attachment> | undefined;
  // The matrix holds the environment, and each pairing joins it as a run would a kept one.
  const attach = async (choice: FetchedChoice): Promise<Attachment> => {
    held ??= target.attach(choice).then((attachment) => owned.use(attachment));
    return attachDaemon((await held).daemon.address);
  };
  const environment = { kind: target.kind, name: target.name };
  const shared = new SharedResults(selected);
  const cells = new Map<Pairing, Cell>();

  const execute = async (pairing: Pairing, choice: FetchedChoice | Error): Promise<Execution> => {
    try {
      signal.throwIfAborted();
      if (choice instanceof Error) throw choice;
      display.line(
        printable(`\nPairing ${cells.size + 1} of ${pairings.length}: ${pairing.cli} with ${pairing.operator}`),
      );
      const filter = { ids, level, profile, repeat };
      const plan = { environment, attach: () => attach(choice), choice, filter, selected, env, display, signal };
      return await runPairing(pairing, plan, shared, baseline);
    } catch (error) {
      // Such as a cluster that cannot be used. Once there are results, they are worth more than the exit code.
      if (cells.size === 0) unlessMisuse(error);
      return notRun(pairing, { environment, selected }, messageOf(error));
    }
  };
  for (const [pairing, choice] of choices) {
    const execution = await execute(pairing, choice);
    const pinned = choice instanceof Error ? {} : pinnedReleases(choice);
    const rerun = rerunCommand({ ...common, ...pairing.choice, ...pinned });
    const gate = { baseline, level, profile, require };
    const { timelines, ...results } = judge({ ...execution, selectedOverall, shard, rerun }, gate);
    await writeReports({ ...results, timelines }, join(reportDir, pairing.reportDir));
    cells.set(pairing, { ...pairing, results });
  }

  // Written while the environment is still up, so that nothing about its removal can lose them.
  const table = {
    cells: pairings.flatMap((pairing) => cells.get(pairing) ?? []),
    startedAt: new Date(startedAt).toISOString(),
    durationMs: Date.now() - startedAt,
  };
  await writeMatrix(table, reportDir);
  display.stop();
  display.line(`\nMatrix: ${join(reportDir, "matrix.html")}`);
  if (options.keep && table.cells.some(({ results }) => results.features))
    display.line(`The environment is still up. ${howToRemove(target)}`);
  console.log(`\n${formatMatrix(table, usesColour(process.stdout, env))}`);
  return exitCodeOfMatrix(table);
}

function refuseFlagsOfOneRun({ operatorCli, writeBaseline }: MatrixOptions): void {
  if (operatorCli !== undefined)
    throw new UsageError("a matrix takes no --operator-cli: in each pairing, the operator drives that pairing's CLI");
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
