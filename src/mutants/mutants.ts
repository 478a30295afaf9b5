import { join } from "node:path";
import { createRedactor } from "../record/redact.ts";
import { claimReportDir } from "../report/claim.ts";
import { Display } from "../report/display.ts";
import { currentId, type Listed, referenceCatalogue, select } from "../run/catalogue.ts";
import { execute } from "../run/execute.ts";
import { planRun, type Surroundings } from "../run/plan.ts";
import { type ScopeOptions, scopeOf } from "../run/scope.ts";
import { shardOf } from "../run/shard.ts";
import { findTarget, hold, type Target } from "../run/target.ts";
import { invariants } from "../scenario/invariants/invariants.ts";
import { type Mutant, readMutant, readMutants } from "../subjects/mutant.ts";
import type { SubjectChoice } from "../subjects/subjects.ts";
import { UsageError } from "../util/errors.ts";
import { writeAtomically } from "../util/files.ts";
import type { RunRecord } from "../verdict/results.ts";
import {
  choiceOf,
  isSound,
  type NullResult,
  type NullSubject,
  readNullSubjects,
  scoreNullSubject,
} from "./null-subjects.ts";
import { isKilled, type MutantResult, parseKiller, type Scores, scoreMutant, scoresOf } from "./scores.ts";

/** `suite` and `scenario` narrow the scenarios of the null subjects. */
export interface MutantsOptions extends Pick<ScopeOptions, "suite" | "scenario" | "shard"> {
  mutant?: string[];
  jobs: number;
  control: boolean;
  reportDir: string;
}

type Context = Omit<Surroundings, "target"> & { catalogue: Listed[] };

/** Runs the chosen mutants and null subjects against the scenarios that must catch them, and writes mutants.json. */
export async function runMutants(options: MutantsOptions, surroundings: Omit<Surroundings, "target">): Promise<Scores> {
  await using _claim = await claimReportDir(options.reportDir, { writes: "mutants" });
  const catalogue = await referenceCatalogue(surroundings.env);
  const context = { ...surroundings, catalogue };
  const all = (await readMutants()).map((mutant) => withCurrentIds(mutant, catalogue));
  const nullSubjects = await readNullSubjects();
  const isMutant = (name: string): boolean => nullSubjects.every((subject) => subject.name !== name);
  const named = [...new Set(options.mutant?.filter(isMutant) ?? all.map(({ name }) => name))];
  const read = await Promise.all(shardOf(named, options.shard).map(readMutant));
  const chosen = read.map((mutant) => withCurrentIds(mutant, catalogue));
  const aimless = chosen.find(({ killedBy }) => killedBy.length === 0);
  if (aimless) throw new UsageError(`${aimless.name} has no killedBy, so nothing is meant to catch it`);
  const nulls = planNullSubjects(nullSubjects, catalogue, options);

  if (options.control && chosen.length > 0) await requirePass(chosen.flatMap(killersOf), context);
  const results = await tryMutants(chosen, options.jobs, context);
  const nullResults: NullResult[] = [];
  // One at a time, since each fills the machine.
  for (const { subject, ids } of nulls) nullResults.push(await tryNullSubject(subject, ids, context));

  const toProve = [...catalogue.filter(({ judges }) => !judges.includes("environment")), ...invariants];
  const scores = scoresOf(
    results,
    all,
    toProve.map(({ id }) => id),
    nullResults,
  );
  await writeAtomically({ [join(options.reportDir, "mutants.json")]: `${JSON.stringify(scores, null, 2)}\n` });
  return scores;
}

/** A scenario that fails anyway would seem to catch every mutant. */
async function requirePass(ids: string[], context: Context): Promise<void> {
  const { error, attempts } = await trial({}, ids, await findTarget({}, context.env), context);
  if (error) throw new Error(error);
  const unsound = attempts.filter(
    ({ status, invariants }) =>
      status === "failed" || status === "error" || invariants.some(({ violations }) => violations.length > 0),
  );
  if (unsound.length > 0)
    throw new Error(`these do not pass even without a mutant: ${unsound.map(({ id }) => id).join(", ")}`);
}

async function tryMutants(chosen: Mutant[], jobs: number, context: Context): Promise<MutantResult[]> {
  const { env, display, signal } = context;
  const waiting = [...chosen];
  const results: MutantResult[] = [];
  const work = async (): Promise<void> => {
    await using target = hold(await findTarget({}, env));
    for (let mutant = waiting.shift(); mutant && !signal?.aborted; mutant = waiting.shift()) {
      const title = `Mutant ${mutant.name} (${chosen.length - waiting.length} of ${chosen.length})`;
      display.step(title, "started");
      const record = await trial({ mutant: mutant.name }, killersOf(mutant), target, quiet(context));
      const result = redacted(scoreMutant(mutant, record.attempts, record.error), record);
      results.push(result);
      display.step(title, isKilled(result) ? "done" : "failed");
    }
  };
  const ended = await Promise.allSettled(Array.from({ length: Math.min(jobs, chosen.length) }, work));
  for (const job of ended) if (job.status === "rejected") throw job.reason;
  signal?.throwIfAborted();
  return results;
}

/** Each has a new environment, with none of the last one's leavings to clear up. */
async function tryNullSubject(subject: NullSubject, ids: string[], context: Context): Promise<NullResult> {
  const { env, display, signal } = context;
  const title = `Null subject ${subject.name} (${ids.length} scenarios)`;
  display.step(title, "started");
  const record = await trial(choiceOf(subject), ids, await findTarget({}, env), quiet(context));
  signal?.throwIfAborted();
  const result = redacted(scoreNullSubject(subject, ids, record.attempts, record.error), record);
  display.step(title, isSound(result) ? "done" : "failed");
  return result;
}

async function trial(choice: SubjectChoice, ids: string[], target: Target, context: Context): Promise<RunRecord> {
  const { catalogue, ...surroundings } = context;
  return execute(await planRun(choice, { ...surroundings, target }), scopeOf(select(catalogue, { scenario: ids })));
}

const quiet = (context: Context): Context => ({ ...context, display: new Display() });

function redacted<Result extends MutantResult | NullResult>(result: Result, { credentials }: RunRecord): Result {
  const redact = createRedactor(credentials);
  return {
    ...result,
    checks: result.checks.map((check) => ({ ...check, reason: check.reason && redact(check.reason) })),
  };
}

const killersOf = ({ killedBy }: Mutant): string[] => killedBy.map((killer) => parseKiller(killer).scenario);

function withCurrentIds(mutant: Mutant, catalogue: Listed[]): Mutant {
  const killedBy = mutant.killedBy.map((killer) => killer.replace(/[^@]+$/, (id) => currentId(catalogue, id)));
  return { ...mutant, killedBy: [...new Set(killedBy)] };
}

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
