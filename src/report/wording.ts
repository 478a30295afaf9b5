// What the terminal, the page, JUnit and the job summary all say, so that they cannot disagree.

import { basename } from "node:path";
import { groupBy, upperFirst } from "es-toolkit";
import { shellCommand } from "../process/shell.ts";
import { firstLine, plural } from "../util/text.ts";
import { lists } from "../verdict/baseline.ts";
import type { BaselineEntry } from "../verdict/baseline-schema.ts";
import { hasFailed, isScenario, type Miss, partOf } from "../verdict/failures.ts";
import { gates, hasError, testedNoneNamed, unreadOf } from "../verdict/judge.ts";
import type { AttemptResult, InvariantResult, Item, Results, ScenarioResult } from "../verdict/schema.ts";
import { type Fault, faultsOf, headingOf, someOf, textOf } from "./faults.ts";

const VERDICTS = { passed: "Passed", failed: "Failed", "nothing-ran": "Nothing ran", error: "No verdict" };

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
  const errors = report.verdict === "failed" && errorsOf(report);
  return [
    decidingFact(report),
    ...(errors ? [`Beside that, ${errors}.`] : []),
    ...(untested.length > 0 ? [`Not tested: ${listOf(untested)}.`] : []),
    ...(gaps ? [`The run is partial: ${gaps}.`] : []),
  ].join(" ");
}

/** What makes a run partial, or nothing. */
export function gapsOf({ counts, scenarios, invariants }: Results): string {
  const checks = scenarios.filter(({ status }) => status !== "skipped").flatMap((scenario) => scenario.checks);
  return counted([
    [counts.skipped, "scenario was skipped", "scenarios were skipped"],
    [checks.filter(({ status }) => status === "skipped").length, "check was skipped", "checks were skipped"],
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

/** What kept a part of the run from a result, or nothing. */
function errorsOf(report: Results): string {
  const [errors, unread] = [report.scenarios.filter(hasError).length, unreadOf(report).length];
  return listOf([
    ...(errors > 0 ? [`a stand-in, the machine or the harness failed in ${plural(errors, "scenario")}`] : []),
    ...(unread > 0 ? [`the evidence for ${plural(unread, "invariant")} could not be read`] : []),
  ]);
}

function decidingFact(report: Results): string {
  const { verdict } = report;
  if (report.error !== undefined) return `The run did not finish: ${firstLine(report.error).replace(/[.:]?$/, ".")}`;
  if (verdict === "error") return `${upperFirst(errorsOf(report))}.`;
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

export function checkCountsOf({ checkCounts: counts }: Results): string {
  return [
    `Checks: ${counts.passed} passed, ${counts.failed} failed, ${counts.blocked} blocked, ${counts.skipped} skipped`,
    ...(counts["known-failure"] > 0 ? [`${counts["known-failure"]} known`] : []),
    ...(counts.error > 0 ? [`${counts.error} in error`] : []),
  ].join(", ");
}

/** What was tested, where, and under which gate, as labels and values. A reader `elsewhere` gets no paths and no gate. */
export function factsOf(report: Results, { elsewhere = false }: { elsewhere?: boolean } = {}): [string, string][] {
  const { subjects, environment, baseline, level, profile, shard } = report;
  const named = (role: keyof typeof SUBJECTS): string => {
    const { name, version } = subjects[role];
    const tested = report.notTested?.includes(role) ? " (not tested)" : "";
    return `${elsewhere && /^[./~]/.test(name) ? basename(name) : name} ${version}`.trim() + tested;
  };
  const versions = Object.entries(environment.versions).map((pair) => pair.join(" "));
  const facts: [string, string | false | undefined][] = [
    ["CLI", named("cli")],
    ["Operator", named("operator")],
    ["Operator's CLI", named("operatorCli")],
    ["func-utils", subjects.funcUtils],
    ["Mutant", subjects.mutant],
    ["Runtime", report.runtime],
    ["Environment", environment.kind + (versions.length > 0 ? ` (${versions.join(", ")})` : "")],
    ["Stood in for", environment.standIns.join(", ")],
  ];
  const isSkewed = Boolean(baseline?.funcUtils && subjects.funcUtils) && baseline?.funcUtils !== subjects.funcUtils;
  const gate: typeof facts = [
    ["Baseline", baseline?.file],
    ["Written with", isSkewed && `another func-utils. For that one, add --func-util ${baseline?.funcUtils}`],
    ["Profile", profile === "contract" && profile],
    ["Required", report.require?.join(", ")],
    ["Gate", level === "must" && "level must only"],
    ["Shard", shard && `${shard.index}/${shard.count}`],
  ];
  return [...facts, ...(elsewhere ? [] : gate)].filter((fact): fact is [string, string] => Boolean(fact[1]));
}

/** What a reader needs to know about a result beyond its reason. */
export function remarksOn(report: Results, item: Item): string[] {
  const remarks: string[] = [];
  if (isScenario(item) && item.flaky) {
    remarks.push(`Flaky: failed ${item.attempts.filter(hasFailed).length} of ${item.attempts.length} attempts.`);
  }
  const unexcused = faultsOf(item).filter(({ status }) => status === "failed");
  remarks.push(...new Set(unexcused.flatMap((fault) => whyUnexcused(fault, item))));
  if (item.status === "failed") remarks.push(...whyNotGating(report, item));
  const from = isScenario(item) && item.attempts[0]?.sharedFrom;
  if (from) remarks.push(`This result is shared with the pairing of ${from.cli} and ${from.operator}, where it ran.`);
  return remarks;
}

function whyUnexcused(fault: Fault, item: Item): string[] {
  const listed: BaselineEntry[] = item.listed ?? [];
  const entries = listed.filter((entry) => (partOf(entry) ?? fault.name) === fault.name);
  if (entries.length === 0) return [];
  if (fault.kind === "not-started") return ["A baseline never excuses a subject that does not start."];
  if (entryOf(fault, item)) {
    return isScenario(item)
      ? ["The baseline lists this failure, but excuses a flaky check only with `intermittent: true`."]
      : ["The baseline lists this violation, but not for this scenario."];
  }
  return entries.map(({ signature, signatureVersion }) =>
    signatureVersion
      ? `The baseline has an entry of an earlier release, which fits no single failure here: ${signature}`
      : `The baseline lists another cause for "${fault.name}": ${signature}`,
  );
}

function entryOf({ name, signature = "", ...fault }: Fault, { listed = [] }: Item): BaselineEntry | undefined {
  const miss: Miss = { ...fault, part: name, signature };
  return listed.find((entry) => lists(entry, miss));
}

function whyNotGating(report: Results, item: Item): string[] {
  const why = report.profile === "contract" && item.basis === "advice" ? "It is advice" : "Its level is should";
  return gates(report, item) ? [] : [`${why}, so it does not gate this run.`];
}

/** Nothing, unless the item has a stale entry. */
export function staleRemarksOn(report: Results, item: Item): string[] {
  const kind = isScenario(item) ? "scenario" : "invariant";
  const stale = item.listed ? report.stale.filter((entry) => entry.kind === kind && entry.id === item.id) : [];
  const remarks = stale.map(({ check, place }) => {
    const what = check ? `the check "${check}"` : place ? `a violation in ${place}` : "this";
    return `The baseline lists ${what} as a known failure, and it now passes. Remove its entry.`;
  });
  return remarks.length > 0 ? [...new Set(remarks), ...whyNotGating(report, item)] : [];
}

/** Gives the command that rewrites a baseline, if this run was judged by entries of an earlier release. */
export function baselineNotice({ baseline, outdated, error, shard }: Results, dir = "results"): string | undefined {
  if (!baseline || !outdated || error !== undefined) return undefined;
  const inputs = shard && shard.count > 1 ? ["EACH_SHARD_DIR"] : [dir];
  const command = ["report", "merge", ...inputs, "--report-dir", dir, "--write-baseline", baseline.file];
  return [
    `The baseline has entries of an earlier release for ${someOf(outdated)}.`,
    "Each excuses only the one check that has its cause, and nothing if none or several have it.",
    "This rewrites the file with its links and notes. It lists every failure of this run as known, so read them first:",
    shellCommand(["npx", "func-conformance", ...command]),
  ].join("\n");
}

/** The attempt that the scenario's status and reason come from. */
export function decisiveAttempt({
  attempts,
  reason,
  signature,
}: Pick<ScenarioResult, "attempts" | "reason" | "signature">): AttemptResult | undefined {
  return attempts.find(({ checks }) =>
    checks.some((check) => check.reason === reason && check.signature === signature),
  );
}

/** The promise that a scenario or an invariant holds a subject to. */
export function promiseOf({ basis, source }: Item): string | undefined {
  return basis && [basis, source].filter(Boolean).join(": ");
}

/** Each fault under its heading, and then the notes. */
export function explain(faults: Fault[], notes: string[]): string {
  const told = faults.map((fault) => [
    headingOf(fault),
    textOf(fault),
    ...(fault.location ? [`At: ${fault.location}`] : []),
  ]);
  return [...told, notes].flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n");
}

/** The ids of skipped scenarios, and of the skipped checks of others, by their reason. */
export function skipsOf({ scenarios }: Results): [string, string[]][] {
  const skipped = scenarios.flatMap(({ id, status, reason, checks }) =>
    status === "skipped"
      ? [{ name: id, reason }]
      : checks.flatMap((check) =>
          check.status === "skipped" ? { name: `${id} "${check.name}"`, reason: check.reason } : [],
        ),
  );
  const groups = groupBy(skipped, ({ reason }) => firstLine(reason ?? "no reason given"));
  return Object.entries(groups).map(([reason, group]) => [reason, group.map(({ name }) => name)]);
}

/** The invariants whose evidence could not be read, each with why and where. */
export function uncheckedOf({ invariants }: Results): { id: string; text: string }[] {
  return invariants.flatMap(({ id, unread = [] }) => (unread.length > 0 ? { id, text: whyUnchecked(unread) } : []));
}

export function whyUnchecked(unread: NonNullable<InvariantResult["unread"]>): string {
  const scenarios = [...new Set(unread.map(({ scenario }) => scenario))];
  return `Not checked in ${someOf(scenarios)}: ${firstLine(unread[0]?.reason ?? "")}`;
}

/** Each known check or place, with its reason and the baseline's link. */
export function knownFailuresOf(report: Results): { id: string; reason: string; link?: string }[] {
  return [...report.scenarios, ...report.invariants].flatMap((item) => {
    const known = faultsOf(item).filter(({ status }) => status === "known-failure");
    const blocked =
      isScenario(item) && item.status === "known-failure" && item.checks.filter((c) => c.status === "blocked").length;
    return known.map((fault, index) => ({
      id: `${item.id} "${fault.name}"${blocked && index === 0 ? `, with ${plural(blocked, "check")} blocked` : ""}`,
      reason: firstLine(textOf(fault)),
      link: entryOf(fault, item)?.link,
    }));
  });
}
