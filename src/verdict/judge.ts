import { groupBy } from "es-toolkit";
import { type Basis, inProfile, type SubjectRole } from "../contract/requirement.ts";
import {
  excusesCheck,
  excusesViolation,
  isStale,
  type Listing,
  listingsFrom,
  lists,
  refuseOtherRuntime,
} from "./baseline.ts";
import type { Baseline, BaselineEntry } from "./baseline-schema.ts";
import { didNotStart, hasFailed, isScenario, type Miss, missesOf, missOf } from "./failures.ts";
import { missingFeatures } from "./features.ts";
import { cleaner, findingsOf, recordsOf, scenarioResult } from "./findings.ts";
import type { Attempt, Level, RunRecord } from "./results.ts";
import type {
  CheckResult,
  Findings,
  Gate,
  InvariantResult,
  Item,
  Results,
  ScenarioResult,
  StoredRecord,
} from "./schema.ts";

/** What counts when attempts, or checks, end differently. */
const PRECEDENCE = ["failed", "error", "known-failure", "passed", "blocked", "skipped"] as const;

/** Decides what a run means. The report holds no credential, and is all that the writers need. */
export function judge(record: RunRecord, gate: Gate = {}): Results & { records: StoredRecord[] } {
  const clean = cleaner(record.credentials);
  const results = applyGate(findingsOf(record, clean), gate);
  return { ...results, records: recordsOf(record, results, clean) };
}

export function applyGate(findings: Findings, gate: Gate): Results {
  const { baseline, level = "should", profile = "all" } = gate;
  const outdated: string[] = [];
  const entriesFrom = (entries: BaselineEntry[] = []): ((item: Item) => BaselineEntry[]) => {
    const listingsOf = listingsFrom(entries, findings.scenarios);
    return (item) => {
      const listings = listingsOf(item);
      if (needsRewriting(item, listings)) outdated.push(item.id);
      return listings.map(({ entry }) => entry);
    };
  };
  const [ofScenario, ofInvariant] = [entriesFrom(baseline?.scenarios), entriesFrom(baseline?.invariants)];
  const scenarios = findings.scenarios.map((scenario) => judgeScenario(scenario, ofScenario(scenario)));
  const invariants = findings.invariants.map((invariant) => judgeInvariant(invariant, ofInvariant(invariant)));
  const counts = countByStatus(scenarios);
  const checkCounts = { ...countByStatus([]), blocked: 0 };
  for (const { status } of scenarios.flatMap(({ checks }) => checks)) checkCounts[status]++;

  // One shard of several cannot know that an invariant held everywhere, or that a subject was never used. The merge can.
  const whole = (findings.shard?.count ?? 1) === 1;
  const { error, startedAt, durationMs, environment, subjects, madeWith, named, runtime, features } = findings;
  if (baseline) refuseOtherRuntime(baseline, runtime);
  const judged = {
    partial: counts.skipped + checkCounts.skipped > 0 || invariants.some(({ unread }) => unread?.length),
    ...{ error, startedAt, durationMs, environment, subjects, madeWith, named, runtime },
    notTested: whole ? notTested(findings) : undefined,
    features,
    missingFeatures: missingFeatures(features, gate),
    ...{ counts, checkCounts, level, profile, require: [...new Set(gate.require)].sort(), baseline },
    stale: [...scenarios, ...(whole ? invariants : [])].flatMap(staleOf),
    outdated: outdated.length > 0 ? outdated : undefined,
    ...{ scenarios, invariants },
  };
  const { unusedRights, shard } = findings;
  return { schemaVersion: 2, verdict: verdictOf(judged), ...judged, unusedRights, shard };
}

/** Whether the baseline excuses an attempt, for showing it while the run goes on. The verdict needs all attempts. */
export function isKnownFailure(attempt: Attempt, credentials: string[], baseline?: Baseline): boolean {
  if (attempt.status !== "failed" || !baseline) return false;
  const scenario = scenarioResult(attempt, [attempt], cleaner(credentials));
  const entries = listingsFrom(baseline.scenarios, [scenario])(scenario).map(({ entry }) => entry);
  return judgeScenario(scenario, entries).status === "known-failure";
}

function countByStatus(scenarios: ScenarioResult[]): Results["counts"] {
  const counts = { passed: 0, failed: 0, "known-failure": 0, skipped: 0, error: 0 };
  for (const { status } of scenarios) counts[status]++;
  return counts;
}

export function exitCodeOf({ verdict }: Results): 0 | 1 | 2 | 3 {
  return ({ passed: 0, failed: 1, "nothing-ran": 2, error: 3 } as const)[verdict];
}

/** Whether a scenario, an invariant or a stale entry counts towards the verdict. */
export function gates(report: Pick<Results, "level" | "profile">, item: { level: Level; basis?: Basis }): boolean {
  const atLevel = report.level === "should" || item.level === "must";
  return atLevel && inProfile(report.profile ?? "all", item.basis ?? "expected");
}

/** A scenario that failed may have an error too, in another check or attempt. */
export function hasError({ status, attempts }: ScenarioResult): boolean {
  return status === "error" || attempts.some(({ checks }) => checks.some((check) => check.status === "error"));
}

/** The invariants that gate, and whose evidence could not all be read. */
export function unreadOf(report: Pick<Results, "level" | "profile" | "invariants">): InvariantResult[] {
  return report.invariants.filter((invariant) => invariant.unread?.length && gates(report, invariant));
}

function verdictOf(report: Omit<Results, "schemaVersion" | "verdict">): Results["verdict"] {
  // A failure beside an environment that broke as a whole may be the environment's doing.
  if (report.error !== undefined) return "error";
  const failures = [...report.scenarios, ...report.invariants].filter(({ status }) => status === "failed");
  if ([...failures, ...report.stale].some((item) => gates(report, item))) return "failed";
  if (report.missingFeatures?.length) return "failed";
  if (report.scenarios.some(hasError) || unreadOf(report).length > 0) return "error";
  if (testedNoneNamed(report)) return "nothing-ran";
  return report.scenarios.some((s) => s.status !== "skipped" && gates(report, s)) ? "passed" : "nothing-ran";
}

export function testedNoneNamed({ named = [], notTested = [] }: Pick<Results, "named" | "notTested">): boolean {
  return named.length > 0 && named.every((role) => notTested.includes(role));
}

/**
 * The named subjects that took part in nothing. Where an attempt does not say who did, those that it judges count, and
 * all if it names none.
 */
function notTested({ named, scenarios, error }: Findings): SubjectRole[] | undefined {
  // Then the failure or the error is what a reader needs to hear.
  if (error !== undefined || scenarios.some(didNotStart)) return undefined;
  const wasUsed = (role: SubjectRole): boolean =>
    scenarios.some(({ attempts, judges }) =>
      attempts.some(({ status, tookPart = judges?.length ? judges : [role], checks }) => {
        // A subject that died was tested by that, whoever the scenario judges.
        return status !== "skipped" && (tookPart.includes(role) || checks.some(({ owner }) => owner === role));
      }),
    );
  return named?.filter((role) => !wasUsed(role));
}

function judgeScenario(scenario: ScenarioResult, entries: BaselineEntry[]): ScenarioResult {
  const listed = entries.length > 0 ? entries : undefined;
  const outcomes = scenario.attempts.flatMap((attempt) => attempt.checks);
  const checks = Object.values(groupBy(outcomes, ({ name }) => `check ${name}`)).flatMap(
    (same) => judgeCheck(same, entries) ?? [],
  );
  const decisive = decisiveOf(checks);
  if (!decisive) return { ...scenario, listed };
  const { status, reason, signature } = decisive;
  const flaky = checks.some((check) => check.flaky) || undefined;
  return { ...scenario, status: status === "blocked" ? "error" : status, reason, signature, flaky, checks, listed };
}

/** One check, over all attempts. */
function judgeCheck(outcomes: CheckResult[], entries: BaselineEntry[]): CheckResult | undefined {
  const flaky = outcomes.some(hasFailed) && outcomes.some(({ status }) => status === "passed");
  const judged = outcomes.map((outcome): CheckResult => {
    const known = hasFailed(outcome) && entries.some((entry) => excusesCheck(entry, missOf(outcome), flaky));
    return { ...outcome, status: known ? "known-failure" : outcome.status, flaky: flaky || undefined };
  });
  return decisiveOf(judged);
}

function decisiveOf(checks: CheckResult[]): CheckResult | undefined {
  return checks.toSorted((a, b) => PRECEDENCE.indexOf(a.status) - PRECEDENCE.indexOf(b.status))[0];
}

function judgeInvariant(invariant: InvariantResult, entries: BaselineEntry[]): InvariantResult {
  const listed = entries.length > 0 ? entries : undefined;
  const violations = invariant.violations.map((violation) => {
    const miss = { ...violation, part: violation.place };
    return { ...violation, known: entries.some((entry) => excusesViolation(entry, miss, invariant)) };
  });
  const checked = invariant.checkedIn.length > 0 && !invariant.unread?.length;
  if (violations.length === 0) return { ...invariant, status: checked ? "passed" : "skipped", listed };
  const status = violations.every(({ known }) => known) ? "known-failure" : "failed";
  return { ...invariant, status, violations, listed };
}

function staleOf(item: Item): Results["stale"] {
  const { id, level, basis } = item;
  const entries: BaselineEntry[] = item.listed ?? [];
  const kind = isScenario(item) ? "scenario" : "invariant";
  const stale = entries.filter((entry) => isStale(entry, item));
  return stale.map(({ check, place }) => ({ kind, id, check, place, level, basis }));
}

/** Whether a rewrite would put this run's misses in the place of old entries. Those of an old report cannot. */
function needsRewriting(item: Item, listings: Listing[]): boolean {
  if (!listings.some(({ was }) => was.signatureVersion)) return false;
  const isListed = (miss: Miss): boolean =>
    listings.some(({ entry, was }) => !was.signatureVersion && lists(entry, miss));
  return missesOf(item).some((miss) => !miss.signatureVersion && miss.kind !== "not-started" && !isListed(miss));
}
