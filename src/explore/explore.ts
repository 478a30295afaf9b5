import { randomInt } from "node:crypto";
import { sortBy } from "es-toolkit";
import { harms } from "../contract/requirement.ts";
import { DaemonClient } from "../daemon/client.ts";
import { shellCommand } from "../process/shell.ts";
import { claimReportDir } from "../report/claim.ts";
import { listedDefects } from "../report/defect-list.ts";
import type { Exploration, Finding } from "../report/explore/exploration.ts";
import { writeExploration } from "../report/explore/store.ts";
import { factsOf } from "../report/wording.ts";
import type { PlanOptions } from "../run/options.ts";
import { planRun, type Surroundings } from "../run/plan.ts";
import { runCommand } from "../run/rerun.ts";
import { Run } from "../run/run.ts";
import { findTarget } from "../run/target.ts";
import { connect } from "../scenario/engine/connection.ts";
import type { History } from "../scenario/history/model.ts";
import { skipReason } from "../subjects/features.ts";
import { withRuntime } from "../subjects/runtime-support.ts";
import { namedRoles } from "../subjects/subjects.ts";
import { messageOf } from "../util/errors.ts";
import { firstLine } from "../util/text.ts";
import { judge } from "../verdict/judge.ts";
import { essential } from "./choices.ts";
import { casesOf } from "./generate.ts";
import { knownAs } from "./known.ts";
import { scenarioText } from "./paste.ts";
import { type Found, Search, unsteadyIn } from "./search.ts";
import { definitionOf, playerOn } from "./trial.ts";

export interface ExploreOptions extends PlanOptions {
  seed?: number | undefined;
  cases: number;
  reportDir: string;
}

interface Progress {
  search?: Search;
  pairs?: number;
  /** A subject that does not start fails every case. */
  down?: string;
}

/** Plays generated histories, and writes what they have shown. An interrupt or an error keeps what was found until then. */
export async function runExplore(options: ExploreOptions, around: Omit<Surroundings, "target">): Promise<Exploration> {
  await using _claim = await claimReportDir(options.reportDir, { writes: "explore" });
  const { seed = randomInt(1_000_000), cases } = options;
  const plan = await planRun(options, { ...around, target: await findTarget(options, around.env) });
  around.display.line(`Exploring ${cases} cases with the seed ${seed}`);

  const run = new Run(plan);
  const progress: Progress = {};
  await searchIn(run, seed, cases, progress).catch((error) => run.fail(messageOf(error)));
  await run[Symbol.asyncDispose]();

  const { search, pairs = 0, down } = progress;
  const results = judge({ ...run.record([]), selected: [], selectedOverall: [], rerun: [] });
  const found = search?.found ?? [];
  const findings = sortBy(found.filter(({ recurs }) => recurs).map(findingOf), [
    ({ known }) => Number(known),
    ({ harm }) => harms.indexOf(harm),
  ]);
  const exploration: Exploration = {
    seed,
    cases: search?.cases ?? 0,
    pairs: { covered: Math.min(search?.pairs.size ?? 0, pairs), all: pairs },
    findings: down ? [notStarted(down)] : findings,
    unsteady: unsteadyIn(found).map(findingOf),
    errors: [...(results.error ? [results.error] : []), ...(search?.errors ?? [])],
    again: shellCommand([...runCommand(plan.options, "explore"), "--seed", `${seed}`, "--cases", `${cases}`]),
    facts: factsOf(results),
    startedAt: results.startedAt,
    durationMs: results.durationMs,
  };
  await writeExploration(exploration, options.reportDir);
  return exploration;
}

async function searchIn(run: Run, seed: number, count: number, progress: Progress): Promise<void> {
  const { funcConformance: context, funcConformanceDown: down } = await run.ready;
  if (!context) return void Object.assign(progress, { down: down?.message });
  using daemon = await DaemonClient.connect(context.daemon);
  await using connection = connect(context, daemon);
  const { subjects, environment } = context;
  const isPossible = (history: History): boolean =>
    !skipReason(definitionOf(history).needs, withRuntime(subjects, history.runtime), environment);
  const { pairs, covering, histories } = casesOf(seed, isPossible);
  const { display, choice } = run.plan;
  display.line(`The first ${covering} cases cover ${pairs} pairs of choices`);

  const search = new Search({
    play: playerOn(run, connection),
    knownAs: (miss) => knownAs(miss, listedDefects(), namedRoles(choice)),
    say: (line) => display.line(line),
  });
  Object.assign(progress, { search, pairs });
  await search.run(histories, count);
}

function findingOf({ trial, miss, known, cases }: Found): Finding {
  const { reason = "", signature } = miss.failure;
  const when = known?.when ?? essential(miss.choices);
  return {
    summary: known?.defect.title ?? `${firstLine(reason)} (${when.join(", ")})`,
    known: known !== undefined,
    steps: trial.commands,
    defect: known?.defect.id,
    harm: known?.defect.harm ?? miss.harm,
    ...{ check: miss.aspect, signature, when, reason },
    cases: [...cases],
    scenario: scenarioText(trial.history, miss),
  };
}

function notStarted(reason: string): Finding {
  const summary = firstLine(reason);
  return {
    summary,
    known: false,
    steps: [],
    harm: "outage",
    check: "start",
    signature: summary,
    when: [],
    reason,
    cases: [],
  };
}
