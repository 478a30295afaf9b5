// What the terminal, the page, JUnit and the job summary all say, so that they cannot disagree.

import { entriesFor, gates, testedNoneNamed } from "./judge.ts";
import type { AttemptResult, InvariantResult, Results, ScenarioResult } from "./schema.ts";
import { covers } from "./signature.ts";
import { firstLine, groupBy, plural } from "./text.ts";

export const VERDICTS = { passed: "Passed", failed: "Failed", "nothing-ran": "Nothing ran", error: "No verdict" };
export const STALE = "The baseline lists this as a known failure, and it now passes. Remove its entry.";

export const SUBJECTS = { cli: "CLI", operator: "operator", operatorCli: "operator's CLI" };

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
    (report.profile === "contract" ? " in the contract" : "") + (report.level === "must" ? " at the level must" : "");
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
export function remarksOn(report: Results, item: ScenarioResult | InvariantResult): string[] {
  const isScenario = "attempts" in item;
  const entries = entriesFor(item, isScenario ? report.baseline?.scenarios : report.baseline?.invariants);
  const signatures = (isScenario ? item.attempts : item.violations).flatMap(({ signature }) => signature ?? []);
  const isNew = signatures.some((signature) => !entries.some((entry) => covers(entry.signature, signature)));
  const remarks: string[] = [];
  if (isScenario && item.flaky) remarks.push(`Flaky: failed ${signatures.length} of ${item.attempts.length} attempts.`);
  if (item.status === "failed" && isNew) {
    remarks.push(...entries.map(({ signature }) => `The baseline lists another reason: ${signature}`));
  }
  if (isStale(report, item)) remarks.push(STALE);
  const matters = item.status === "failed" || isStale(report, item);
  const why = report.profile === "contract" && item.basis === "advice" ? "It is advice" : "Its level is should";
  if (matters && !gates(report, item)) remarks.push(`${why}, so it does not gate this run.`);
  return remarks;
}

export function isStale(report: Results, item: ScenarioResult | InvariantResult): boolean {
  const kind = "attempts" in item ? "scenario" : "invariant";
  return report.stale.some((entry) => entry.kind === kind && entry.id === item.id);
}

/** The attempt that the scenario's status and reason come from. */
export function decisiveAttempt({ attempts, status, reason }: ScenarioResult): AttemptResult | undefined {
  const wanted = status === "known-failure" ? "failed" : status;
  return attempts.find((attempt) => attempt.status === wanted && attempt.reason === reason);
}

/** Something that a reader has to act on. */
export interface Problem {
  kind: "missing" | "failed" | "flaky" | "violated" | "stale" | "error";
  id: string;
  title: string;
  gates: boolean;
  /** The first line states the cause. */
  text: string;
  rerun?: string;
}

/** Scenarios that were cut short are left out: the run's own error speaks for them. */
export function problemsOf(report: Results): Problem[] {
  const items = [...report.scenarios.filter(({ attempts }) => attempts.length > 0), ...report.invariants];
  const missing = (report.missingFeatures ?? []).map(({ feature, reason }): Problem => {
    return { kind: "missing", id: feature, title: "A feature is missing", gates: true, text: reason };
  });
  const others = items.flatMap((item): Problem | [] => {
    const { id, title, status } = item;
    const common = { id, title, gates: status === "error" || gates(report, item) };
    if (isStale(report, item)) return { ...common, kind: "stale", text: remarksOn(report, item).join("\n") };
    if (status !== "failed" && status !== "error") return [];
    const text = explain(report, item);
    if ("attempts" in item) {
      return { ...common, kind: status === "failed" && item.flaky ? "flaky" : status, text, rerun: item.rerun };
    }
    const where = item.violations.find(({ known }) => !known)?.scenario;
    return { ...common, kind: "violated", text, rerun: report.scenarios.find((s) => s.id === where)?.rerun };
  });
  return [...missing, ...others];
}

/** Tells an identical failure once: a subject that does not start fails every scenario in the same words. */
export function distinctProblemsOf(report: Results): Problem[] {
  const groups = groupBy(problemsOf(report), ({ kind, id, text }) => (kind === "stale" ? id : `${kind} ${text}`));
  return [...groups.values()].flatMap(([first, ...others]) => {
    if (!first || others.length === 0) return first ?? [];
    return { ...first, text: `${first.text}\nThe same in ${someOf(others.map(({ id }) => id))}.` };
  });
}

export function explain(report: Results, item: ScenarioResult | InvariantResult): string {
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

/** The known failures, each with its first reason and the baseline's link. */
export function knownFailuresOf(report: Results): { id: string; reason: string; link?: string }[] {
  return [...report.scenarios, ...report.invariants]
    .filter(({ status }) => status === "known-failure")
    .map((item) => {
      const entries = entriesFor(item, "attempts" in item ? report.baseline?.scenarios : report.baseline?.invariants);
      return { id: item.id, reason: firstLine(explain(report, item)), link: entries.find(({ link }) => link)?.link };
    });
}
