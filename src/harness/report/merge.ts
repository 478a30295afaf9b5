import { isDeepStrictEqual } from "node:util";
import { UsageError } from "../../process/errors.ts";
import { applyGate, type Gate } from "./judge.ts";
import type { InvariantResult, Report } from "./schema.ts";
import { cut, groupBy, printable } from "./text.ts";

export interface Shard {
  dir: string;
  report: Report;
}

/** Joins all the shards of one run and judges them as a whole, by their own gate unless another is given. */
export function mergeShards(shards: Shard[], gate: Gate = {}): Report {
  const [first] = shards;
  if (!first) throw new UsageError("there are no reports to merge");
  for (const shard of shards) refuseForeign(first, shard, gate);
  refuseOtherFeatures(shards);
  refuseIncomplete(shards, first.report.shard?.count ?? 1);

  const reports = shards.map(({ report }) => report).sort((a, b) => indexOf(a) - indexOf(b));
  const order = selectionOf(first.report);
  const scenarios = reports.flatMap((r) => r.scenarios).sort((a, b) => order.indexOf(a.id) - order.indexOf(b.id));
  const ran = scenarios.map(({ id }) => id);
  if (!isDeepStrictEqual(ran, order)) {
    const odd = [...order, ...ran].find((id) => !order.includes(id) || ran.filter((is) => is === id).length !== 1);
    throw new UsageError(`the shards do not hold each selected scenario exactly once: see ${odd}`);
  }

  const start = Math.min(...reports.map(({ startedAt }) => Date.parse(startedAt)));
  const errors = reports.flatMap((r) => (r.error === undefined ? [] : `shard ${indexOf(r)}: ${r.error}`));
  const { environment, subjects, named } = reports.find(({ error }) => error === undefined) ?? first.report;
  return applyGate(
    {
      error: errors.length > 0 ? errors.join("\n") : undefined,
      startedAt: new Date(start).toISOString(),
      durationMs: Math.max(...reports.map((r) => Date.parse(r.startedAt) + r.durationMs)) - start,
      environment: { ...environment, versions: mergeVersions(reports) },
      subjects,
      named,
      features: reports.find(({ features }) => features)?.features,
      scenarios,
      invariants: mergeInvariants(reports),
      unusedRights: mergeUnusedRights(reports),
      timelines: reports.flatMap(({ timelines }) => timelines),
    },
    {
      baseline: gate.baseline ?? first.report.baseline,
      level: gate.level ?? first.report.level,
      profile: gate.profile ?? first.report.profile,
      require: [...(gate.require ?? []), ...reports.flatMap(({ require = [] }) => require)],
    },
  );
}

function indexOf(report: Report): number {
  return report.shard?.index ?? 1;
}

function selectionOf(report: Report): string[] {
  return report.shard?.selectedOverall ?? report.scenarios.map(({ id }) => id);
}

/** What all shards of one run have in common. Paths and the environment's versions may differ between machines. */
function identityOf(report: Report, gate: Gate, started: boolean): Record<string, unknown> {
  const { subjects, environment, baseline } = report;
  return {
    "number of shards": report.shard?.count ?? 1,
    "selection of scenarios": selectionOf(report).toSorted(),
    environment: environment.kind,
    mutant: subjects.mutant,
    level: gate.level ?? report.level,
    profile: gate.profile ?? report.profile ?? "all",
    baseline: gate.baseline
      ? undefined
      : baseline && [...baseline.scenarios, ...baseline.invariants, baseline.features],
    ...(started && {
      "CLI version": subjects.cli.version,
      "operator version": subjects.operator.version,
      "version of the operator's CLI": subjects.operatorCli.version,
    }),
  };
}

function refuseForeign(first: Shard, other: Shard, gate: Gate): void {
  // A shard that failed to start never learnt the versions. Its error is what the user needs to see.
  const started = first.report.error === undefined && other.report.error === undefined;
  const theirs = identityOf(other.report, gate, started);
  const show = (value: unknown): string => cut(printable(JSON.stringify(value) ?? "none"), 160);
  for (const [what, value] of Object.entries(identityOf(first.report, gate, started))) {
    if (isDeepStrictEqual(value, theirs[what])) continue;
    const difference = `another ${what}, ${show(theirs[what])} against ${show(value)}`;
    throw new UsageError(`${other.dir} is not from the same run as ${first.dir}: it has ${difference}`);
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
  const byIndex = groupBy(shards, ({ report }) => String(indexOf(report)));
  for (const [index, same] of byIndex) {
    const dirs = same.map(({ dir }) => dir).join(" and ");
    if (same.length > 1) throw new UsageError(`shard ${index}/${count} is given more than once, in ${dirs}`);
    if (Number(index) > count) throw new UsageError(`${dirs} claims to be shard ${index}/${count}`);
  }
  const missing: string[] = [];
  for (let index = 1; index <= count && missing.length < 20; index++) {
    if (!byIndex.has(String(index))) missing.push(`${index}/${count}`);
  }
  if (missing.length > 0) throw new UsageError(`missing shard ${missing.join(", ")}: a verdict needs all ${count}`);
}

function mergeInvariants(reports: Report[]): InvariantResult[] {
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

function mergeVersions(reports: Report[]): Record<string, string> {
  const pairs = reports.flatMap(({ environment }) => Object.entries(environment.versions));
  const byPart = [...groupBy(pairs, ([part]) => part)];
  return Object.fromEntries(byPart.map(([part, all]) => [part, [...new Set(all.map(([, is]) => is))].join(" and ")]));
}

/** A right is unused only if no shard used it. */
function mergeUnusedRights(reports: Report[]): string[] | undefined {
  const lists = reports.flatMap(({ unusedRights }) => (unusedRights ? [unusedRights] : []));
  return lists[0]?.filter((right) => lists.every((list) => list.includes(right)));
}
