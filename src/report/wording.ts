// What the terminal, the page, JUnit and the job summary all say, so that they cannot disagree.

import { didNotStart } from "../contract/failure.ts";
import { shellCommand } from "../process/shell.ts";
import { firstLine, groupBy, plural } from "../util/text.ts";
import { type Excuse, excusesFor, type Signed } from "../verdict/excuses.ts";
import { entriesFor, gates, testedNoneNamed } from "../verdict/judge.ts";
import type {
  AttemptResult,
  BaselineEntry,
  InvariantResult,
  Item,
  Results,
  ScenarioResult,
} from "../verdict/schema.ts";

const VERDICTS = { passed: "Passed", failed: "Failed", "nothing-ran": "Nothing ran", error: "No verdict" };
export const STALE = "The baseline lists this as a known failure, and it now passes. Remove its entry.";
const BY_ID =
  "The baseline's entry has wording that is gone, so it was matched by id alone. --write-baseline rewrites it.";

export const SUBJECTS = { cli: "CLI", operator: "operator", operatorCli: "operator's CLI" };

/** The verdict in words. Scenarios may have run although none of them counts towards it. */
export function verdictLabel({ verdict, scenarios }: Results): string {
  const someRan = scenarios.some(({ status }) => status !== "skipped");
  return verdict === "nothing-ran" && someRan ? "Not tested" : VERDICTS[verdict];
}

/** The grounds for the verdict, and what the run left out. */
export function groundsOf(report: Results): string {
  const untested = (report.notTested ?? []).map((role) => `the ${SUBJECTS[role]}`);
  const gaps = gapsOf(report);
  return [
    decidingFact(report),
    ...(untested.length > 0 ? [`Not tested: ${listOf(untested)}.`] : []),
    ...(gaps ? [`The run is partial: ${gaps}.`] : []),
  ].join(" ");
}

/** What makes a run partial, or nothing. */
export function gapsOf({ counts, invariants }: Results): string {
  return counted([
    [counts.skipped, "scenario was skipped", "scenarios were skipped"],
    [
      invariants.filter(({ unread }) => unread?.length).length,
      "invariant was not checked in full",
      "invariants were not checked in full",
    ],
  ]);
}

function counted(parts: [count: number, one: string, many: string][]): string {
  return listOf(parts.filter(([count]) => count > 0).map(([count, one, many]) => plural(count, one, many)));
}

function listOf(items: string[]): string {
  return new Intl.ListFormat("en").format(items);
}

function decidingFact(report: Results): string {
  const { counts, verdict } = report;
  if (report.error !== undefined) return `The run did not finish: ${firstLine(report.error)}`;
  if (verdict === "error") return `The environment or the harness failed in ${plural(counts.error, "scenario")}.`;
  const scope =
    (report.profile === "contract" ? " under the profile contract" : "") +
    (report.level === "must" ? " at the level must" : "");
  if (verdict === "nothing-ran" && testedNoneNamed(report)) return "No scenario used a subject that you named.";
  if (verdict === "nothing-ran") return `No scenario${scope} could run, and a skip is not a pass.`;

  const gating = (items: (Pick<ScenarioResult, "level" | "basis"> & { status?: string })[]): number =>
    items.filter((item) => (item.status ?? "failed") === "failed" && gates(report, item)).length;
  const faults = counted([
    [report.missingFeatures?.length ?? 0, "feature is missing", "features are missing"],
    [gating(report.scenarios), "scenario failed", "scenarios failed"],
    [gating(report.invariants), "invariant was violated", "invariants were violated"],
    [gating(report.stale), "baseline entry is stale", "baseline entries are stale"],
  ]);
  if (faults) return `${faults}${scope}.`;

  const known = [...report.scenarios, ...report.invariants].filter(({ status }) => status === "known-failure").length;
  if (known > 0) return `Nothing failed${scope} but ${plural(known, "known failure")} that the baseline lists.`;
  return `Everything that ran${scope} conforms.`;
}

export function countsOf({ counts }: Results): string {
  return [
    `${counts.passed} passed, ${counts.failed} failed, ${counts.skipped} skipped`,
    ...(counts["known-failure"] > 0 ? [plural(counts["known-failure"], "known failure")] : []),
    ...(counts.error > 0 ? [plural(counts.error, "error")] : []),
  ].join(", ");
}

/** What was tested, where, and under which gate, as labels and values. */
export function factsOf(report: Results): [string, string][] {
  const { subjects, environment, baseline, level, profile, shard } = report;
  const named = (role: keyof typeof SUBJECTS): string =>
    `${subjects[role].name} ${subjects[role].version}`.trim() +
    (report.notTested?.includes(role) ? " (not tested)" : "");
  const versions = Object.entries(environment.versions).map((pair) => pair.join(" "));
  const facts: [string, string | false | undefined][] = [
    ["CLI", named("cli")],
    ["Operator", named("operator")],
    ["Operator's CLI", named("operatorCli")],
    ["Mutant", subjects.mutant],
    ["Environment", environment.kind + (versions.length > 0 ? ` (${versions.join(", ")})` : "")],
    ["Stood in for", environment.standIns.join(", ")],
    ["Baseline", baseline?.file],
    ["Profile", profile === "contract" && profile],
    ["Required", report.require?.join(", ")],
    ["Gate", level === "must" && "level must only"],
    ["Shard", shard && `${shard.index}/${shard.count}`],
  ];
  return facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
}

/** What a reader needs to know about a result beyond its reason. */
export function remarksOn(report: Results, item: Item): string[] {
  const { entries, failures, excuses } = againstBaseline(report, item);
  const remarks: string[] = [];
  if ("attempts" in item && item.flaky)
    remarks.push(`Flaky: failed ${failures.length} of ${item.attempts.length} attempts.`);
  if (item.status === "failed" && failures.some(didNotStart)) {
    if (entries.length > 0) remarks.push("A baseline never excuses a subject that does not start.");
  } else if (item.status === "failed" && failures.some((failure) => !excuses.has(failure))) {
    remarks.push(...entries.map(({ signature }) => `The baseline lists another cause: ${signature}`));
  } else if (item.status === "failed" && "attempts" in item && item.flaky && entries.length > 0) {
    remarks.push("The baseline lists this failure, but excuses a flaky scenario only with `intermittent: true`.");
  }
  if ([...excuses.values()].some(({ byId }) => byId)) remarks.push(BY_ID);
  if (isStale(report, item)) remarks.push(STALE);
  const matters = item.status === "failed" || isStale(report, item);
  const why = report.profile === "contract" && item.basis === "advice" ? "It is advice" : "Its level is should";
  if (matters && !gates(report, item)) remarks.push(`${why}, so it does not gate this run.`);
  const from = "attempts" in item && item.attempts[0]?.sharedFrom;
  if (from) remarks.push(`This result is shared with the pairing of ${from.cli} and ${from.operator}, where it ran.`);
  return remarks;
}

function againstBaseline(
  report: Results,
  item: Item,
): { entries: BaselineEntry[]; failures: Signed[]; excuses: Map<Signed, Excuse> } {
  const isScenario = "attempts" in item;
  const entries = entriesFor(item, isScenario ? report.baseline?.scenarios : report.baseline?.invariants);
  const failures: Signed[] = isScenario ? item.attempts.filter(({ status }) => status === "failed") : item.violations;
  return { entries, failures, excuses: excusesFor(failures, entries) };
}

/** Says how to rewrite a baseline, if entries of version 1 excused a failure that now has another signature. */
export function baselineNotice(report: Results): string | undefined {
  const outdated = [...report.scenarios, ...report.invariants].flatMap((item) => {
    const excuses = [...againstBaseline(report, item).excuses];
    const inexact = excuses.filter(([{ signature }, { entry }]) => signature !== entry.signature);
    return inexact.length > 0 && inexact[0]?.[0].wording
      ? { id: item.id, byId: inexact.some(([, { byId }]) => byId) }
      : [];
  });
  if (!report.baseline || outdated.length === 0) return undefined;
  const byId = outdated.filter((each) => each.byId).map(({ id }) => id);
  return [
    `The baseline has signatures of an earlier release, which may excuse more than one cause: ${someOf(outdated.map(({ id }) => id))}.`,
    ...(byId.length > 0 ? [`Matched by id alone, because their wording is gone: ${someOf(byId)}.`] : []),
    `To rewrite them, run again with ${shellCommand(["--write-baseline", report.baseline.file])}`,
  ].join("\n");
}

export function isStale(report: Results, item: Item): boolean {
  const kind = "attempts" in item ? "scenario" : "invariant";
  return report.stale.some((entry) => entry.kind === kind && entry.id === item.id);
}

/** The attempt that the scenario's status and reason come from. */
export function decisiveAttempt({ attempts, status, reason, signature }: ScenarioResult): AttemptResult | undefined {
  const wanted = status === "known-failure" ? "failed" : status;
  return attempts.find(
    (attempt) => attempt.status === wanted && attempt.reason === reason && attempt.signature === signature,
  );
}

/** The promise that a scenario or an invariant holds a subject to. */
export function promiseOf({ basis, source }: Item): string | undefined {
  return basis && [basis, source].filter(Boolean).join(": ");
}

export function explain(report: Results, item: Item): string {
  const lines = "attempts" in item ? explainScenario(item) : explainInvariant(item);
  return [...lines, ...remarksOn(report, item)].join("\n");
}

function explainScenario(scenario: ScenarioResult): string[] {
  const reason = scenario.reason?.trim() || "No reason was given.";
  const { wanted, seen } = decisiveAttempt(scenario) ?? {};
  const sides = Object.entries({ "Wanted  ": wanted, "Seen    ": seen }).flatMap(([label, text]) =>
    text && !reason.includes(text) ? label + text.replaceAll("\n", "\n        ") : [],
  );
  return [reason, ...sides];
}

function explainInvariant({ violations, status }: InvariantResult): string[] {
  const shown = violations.filter(({ known }) => known === (status === "known-failure"));
  return [...groupBy(shown, ({ signature }) => signature).values()].flatMap((same) => [
    same[0]?.reason ?? "",
    `In ${someOf(same.map(({ scenario }) => scenario))}.`,
  ]);
}

export function someOf(ids: string[], most = 5): string {
  return ids.slice(0, most).join(", ") + (ids.length > most ? ` and ${ids.length - most} more` : "");
}

/** The ids of skipped scenarios by their reason. */
export function skipsOf({ scenarios }: Results): [string, string[]][] {
  const skipped = scenarios.filter(({ status }) => status === "skipped");
  const groups = groupBy(skipped, ({ reason }) => firstLine(reason ?? "no reason given"));
  return [...groups].map(([reason, group]) => [reason, group.map(({ id }) => id)]);
}

/** The invariants whose evidence could not be read, each with why and where. */
export function uncheckedOf({ invariants }: Results): { id: string; text: string }[] {
  return invariants.flatMap(({ id, unread = [] }) => (unread.length > 0 ? { id, text: whyUnchecked(unread) } : []));
}

export function whyUnchecked(unread: NonNullable<InvariantResult["unread"]>): string {
  const scenarios = [...new Set(unread.map(({ scenario }) => scenario))];
  return `Not checked in ${someOf(scenarios)}: ${firstLine(unread[0]?.reason ?? "")}`;
}

/** The known failures, each with its first reason and the baseline's link. */
export function knownFailuresOf(report: Results): { id: string; reason: string; link?: string }[] {
  return [...report.scenarios, ...report.invariants]
    .filter(({ status }) => status === "known-failure")
    .map((item) => {
      const link = againstBaseline(report, item).entries.find((entry) => entry.link)?.link;
      return { id: item.id, reason: firstLine(explain(report, item)), link };
    });
}
