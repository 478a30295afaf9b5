import { isDeepStrictEqual } from "node:util";
import { countBy, groupBy } from "es-toolkit";
import { UsageError } from "../util/errors.ts";
import { cut, printable } from "../util/text.ts";
import type { Baseline } from "./baseline-schema.ts";
import { didNotStart } from "./failures.ts";
import { applyGate } from "./judge.ts";
import type { Gate, InvariantResult, Results, ScenarioResult } from "./schema.ts";

export interface Shard {
  dir: string;
  report: Results;
}

/**
 * Joins all the shards of one run, or of several runs of the same subjects that selected different scenarios, and judges
 * them as a whole, by their own gate unless another is given.
 */
export function mergeShards(shards: Shard[], gate: Gate = {}): Results {
  const [first] = shards;
  if (!first) throw new UsageError("there are no reports to merge");
  refuseForeign(shards, gate);
  refuseOtherFeatures(shards);
  const runs = Object.values(groupBy(shards, ({ report }) => JSON.stringify(selectionOf(report).toSorted())));
  refuseOverlap(runs);
  const scenarios = runs.flatMap(scenariosOf);
  const reports = runs.flatMap((run) => run.map(({ report }) => report).sort((a, b) => indexOf(a) - indexOf(b)));

  const start = Math.min(...reports.map(({ startedAt }) => Date.parse(startedAt)));
  const errors = shards.flatMap(({ dir, report }) =>
    report.error === undefined ? [] : `${runs.length > 1 ? dir : `shard ${indexOf(report)}`}: ${report.error}`,
  );
  const { environment, subjects } =
    reports.find(hasStarted) ?? reports.find(({ error }) => error === undefined) ?? first.report;
  const origin = first.report.madeWith;
  return applyGate(
    {
      error: errors.length > 0 ? errors.join("\n") : undefined,
      startedAt: new Date(start).toISOString(),
      durationMs: Math.max(...reports.map((r) => Date.parse(r.startedAt) + r.durationMs)) - start,
      environment: { ...environment, versions: mergeVersions(reports) },
      subjects,
      madeWith: reports.every(({ madeWith }) => madeWith?.scenarios === origin?.scenarios) ? origin : undefined,
      named: reports.find(({ named }) => named)?.named,
      runtime: first.report.runtime,
      features: reports.find(({ features }) => features)?.features,
      scenarios,
      invariants: mergeInvariants(reports),
      unusedRights: mergeUnusedRights(reports),
    },
    {
      baseline: gate.baseline ?? first.report.baseline,
      level: gate.level ?? first.report.level,
      profile: gate.profile ?? first.report.profile,
      require: [...(gate.require ?? []), ...reports.flatMap(({ require = [] }) => require)],
    },
  );
}

function indexOf(report: Results): number {
  return report.shard?.index ?? 1;
}

function selectionOf(report: Results): string[] {
  return report.shard?.selectedOverall ?? report.scenarios.map(({ id }) => id);
}

/** The scenarios of one run, in its order. */
function scenariosOf(shards: Shard[]): ScenarioResult[] {
  refuseDifferent("number of shards", shards, ({ shard }) => shard?.count ?? 1);
  refuseIncomplete(shards, shards[0]?.report.shard?.count ?? 1);
  const order = shards[0] ? selectionOf(shards[0].report) : [];
  const positions = new Map(order.map((id, index) => [id, index]));
  const scenarios = shards
    .flatMap(({ report }) => report.scenarios)
    .sort((a, b) => (positions.get(a.id) ?? -1) - (positions.get(b.id) ?? -1));
  const ran = scenarios.map(({ id }) => id);
  if (isDeepStrictEqual(ran, order)) return scenarios;
  const times = countBy(ran, (id) => id);
  const odd = [...order, ...ran].find((id) => !positions.has(id) || times[id] !== 1);
  throw new UsageError(`the shards do not hold each selected scenario exactly once: see ${odd}`);
}

/** Paths and the environment's versions may differ between machines. */
function refuseForeign(shards: Shard[], gate: Gate): void {
  refuseDifferent("environment", shards, ({ environment }) => environment.kind);
  refuseDifferent("mutant", shards, ({ subjects }) => subjects.mutant);
  refuseDifferent("runtime", shards, ({ runtime }) => runtime);
  refuseDifferent("level", shards, ({ level }) => gate.level ?? level);
  refuseDifferent("profile", shards, ({ profile = "all" }) => gate.profile ?? profile);
  if (!gate.baseline) refuseDifferent("baseline", shards, ({ baseline }) => baseline && contentOf(baseline));
  const started = shards.filter(({ report }) => hasStarted(report));
  refuseDifferent("--operator-per-scenario", started, ({ environment }) => environment.operatorPerScenario);
  refuseDifferent("CLI version", started, ({ subjects }) => subjects.cli.version);
  refuseDifferent("func-utils image", started, ({ subjects }) => subjects.funcUtils);
  refuseDifferent("operator version", started, ({ subjects }) => subjects.operator.version);
  refuseDifferent("version of the operator's CLI", started, ({ subjects }) => subjects.operatorCli.version);
  refuseDifferent(
    "set of named subjects",
    shards.filter(({ report }) => report.named),
    ({ named }) => named?.toSorted(),
  );
}

/** A shard that failed to start may never have learnt the versions. Its failure is what the user needs to see. */
function hasStarted({ error, scenarios }: Results): boolean {
  return error === undefined && !scenarios.some(didNotStart);
}

function contentOf({ scenarios, invariants, features }: Baseline): unknown[] {
  return [scenarios, invariants, features];
}

function refuseDifferent(what: string, [first, ...others]: Shard[], read: (report: Results) => unknown): void {
  const other = first && others.find(({ report }) => !isDeepStrictEqual(read(report), read(first.report)));
  if (!other) return;
  const show = ({ report }: Shard): string => cut(printable(JSON.stringify(read(report)) ?? "none"), 160);
  throw new UsageError(
    `${other.dir} cannot be joined with ${first.dir}: it has another ${what}, ${show(other)} against ${show(first)}`,
  );
}

function refuseOverlap(runs: Shard[][]): void {
  const selectedIn = new Map<string, string>();
  for (const { dir, report } of runs.flatMap((run) => run.slice(0, 1))) {
    for (const id of selectionOf(report)) {
      const other = selectedIn.get(id);
      const overlap = `it has another selection of scenarios, and both hold ${cut(printable(id), 160)}`;
      if (other !== undefined) throw new UsageError(`${dir} cannot be joined with ${other}: ${overlap}`);
      selectedIn.set(id, dir);
    }
  }
}

/** Otherwise the shard whose subject lost a feature would only add skips. One that did not start has no features. */
function refuseOtherFeatures(shards: Shard[]): void {
  const [first, ...others] = shards.flatMap(({ dir, report: { features } }) => (features ? { dir, features } : []));
  if (!first) return;
  for (const other of others) {
    for (const kind of ["present", "promised", "disclaimed", "unavailable"] as const) {
      const [ours, theirs] = [first.features[kind], other.features[kind]];
      const odd = [...ours, ...theirs].find((feature) => ours.includes(feature) !== theirs.includes(feature));
      if (odd === undefined) continue;
      const where = `${cut(printable(odd), 160)} is ${kind} only in ${ours.includes(odd) ? first.dir : other.dir}`;
      throw new UsageError(`${other.dir} has other features than ${first.dir}: ${where}`);
    }
  }
}

function refuseIncomplete(shards: Shard[], count: number): void {
  const byIndex = groupBy(shards, ({ report }) => indexOf(report));
  for (const [index, same] of Object.entries(byIndex)) {
    const dirs = same.map(({ dir }) => dir).join(" and ");
    if (same.length > 1) throw new UsageError(`shard ${index}/${count} is given more than once, in ${dirs}`);
    if (Number(index) > count) throw new UsageError(`${dirs} claims to be shard ${index}/${count}`);
  }
  const missing: string[] = [];
  for (let index = 1; index <= count && missing.length < 20; index++) {
    if (!byIndex[index]) missing.push(`${index}/${count}`);
  }
  if (missing.length > 0) throw new UsageError(`missing shard ${missing.join(", ")}: a verdict needs all ${count}`);
}

function mergeInvariants(reports: Results[]): InvariantResult[] {
  const all = reports.flatMap(({ invariants }) => invariants);
  const byId = new Map(all.map((invariant) => [invariant.id, invariant]));
  return [...byId.values()].map((invariant) => {
    const parts = all.filter(({ id }) => id === invariant.id);
    const violations = parts.flatMap((part) => part.violations);
    const unread = parts.flatMap((part) => part.unread ?? []);
    const checkedIn = parts.flatMap((part) => part.checkedIn);
    return { ...invariant, checkedIn, unread: unread.length > 0 ? unread : undefined, violations };
  });
}

function mergeVersions(reports: Results[]): Record<string, string> {
  const pairs = reports.flatMap(({ environment }) => Object.entries(environment.versions));
  const byPart = Object.entries(groupBy(pairs, ([part]) => part));
  return Object.fromEntries(byPart.map(([part, all]) => [part, [...new Set(all.map(([, is]) => is))].join(" and ")]));
}

/** A right is unused only if no shard used it. */
function mergeUnusedRights(reports: Results[]): string[] | undefined {
  const lists = reports.flatMap(({ unusedRights }) => (unusedRights ? [unusedRights] : []));
  return lists[0]?.filter((right) => lists.every((list) => list.includes(right)));
}
