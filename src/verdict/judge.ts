import { didNotStart, isSubjectDown } from "../contract/failure.ts";
import { type Basis, inProfile, type SubjectRole } from "../contract/requirement.ts";
import { excusesFor, isOutdated } from "./excuses.ts";
import { missingFeatures } from "./features.ts";
import { attemptResult, cleaner, findingsOf } from "./findings.ts";
import type { Attempt, Level, RunRecord } from "./results.ts";
import type {
  Baseline,
  BaselineEntry,
  Findings,
  Gate,
  InvariantResult,
  Report,
  Results,
  ScenarioResult,
} from "./schema.ts";

/** Decides what a run means. The report holds no credential, and is all that the writers need. */
export function judge(record: RunRecord, gate: Gate = {}): Report {
  const findings = findingsOf(record);
  return { ...applyGate(findings, gate), timelines: findings.timelines };
}

export function applyGate(findings: Findings, gate: Gate): Results {
  const { baseline, level = "should", profile = "all" } = gate;
  const scenarios = findings.scenarios.map((s) => judgeScenario(s, entriesFor(s, baseline?.scenarios)));
  const invariants = findings.invariants.map((i) => judgeInvariant(i, entriesFor(i, baseline?.invariants)));
  const counts = countByStatus(scenarios);

  // One shard of several cannot know that an invariant held everywhere, or that a subject was never used. The merge can.
  const whole = (findings.shard?.count ?? 1) === 1;
  const stale = [
    ...scenarios
      .filter((scenario) => isStale(scenario, baseline?.scenarios, []))
      .map(({ id, level, basis }) => ({ kind: "scenario" as const, id, level, basis })),
    ...invariants
      .filter((invariant) => whole && isStale(invariant, baseline?.invariants, invariant.checkedIn))
      .map(({ id, level, basis }) => ({ kind: "invariant" as const, id, level, basis })),
  ];

  const { error, startedAt, durationMs, environment, subjects, named, features } = findings;
  const judged = {
    partial: counts.skipped > 0 || invariants.some(({ unread }) => unread?.length),
    ...{ error, startedAt, durationMs, environment, subjects, named },
    notTested: whole ? notTested(findings) : undefined,
    features,
    missingFeatures: missingFeatures(features, gate),
    ...{ counts, level, profile, require: [...new Set(gate.require)].sort(), baseline, stale, scenarios, invariants },
  };
  const { unusedRights, shard } = findings;
  return { schemaVersion: 1, verdict: verdictOf(judged), ...judged, unusedRights, shard };
}

/** Whether the baseline excuses an attempt, for showing it while the run goes on. The verdict needs all attempts. */
export function isKnownFailure(attempt: Attempt, credentials: string[], baseline?: Baseline): boolean {
  const entries = entriesFor(attempt, baseline?.scenarios);
  if (attempt.status !== "failed" || entries.length === 0) return false;
  return excusesFor([attemptResult(attempt, cleaner(credentials))], entries).size > 0;
}

export function countByStatus(scenarios: ScenarioResult[]): Results["counts"] {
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

export function entriesFor({ id }: { id: string }, entries: BaselineEntry[] = []): BaselineEntry[] {
  return entries.filter((entry) => entry.id === id);
}

function verdictOf(report: Omit<Results, "schemaVersion" | "verdict">): Results["verdict"] {
  // A failure beside a broken environment may be the environment's doing, so the error comes first.
  if (report.error !== undefined || report.counts.error > 0) return "error";
  const failures = [...report.scenarios, ...report.invariants].filter(({ status }) => status === "failed");
  if ([...failures, ...report.stale].some((item) => gates(report, item))) return "failed";
  if (report.missingFeatures?.length) return "failed";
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
  const ran = scenarios.flatMap(({ attempts, judges }) =>
    attempts
      .filter(({ status }) => status !== "skipped")
      .map((attempt) => ({ ...attempt, judges: judges?.length ? judges : undefined })),
  );
  // Then the failure or the error is what a reader needs to hear.
  if (error !== undefined || ran.some(didNotStart)) return undefined;
  // An operator that died or flooded its log was tested by that, whoever the scenario judges.
  const operatorFell = ran.some(({ reason = "" }) => isSubjectDown(reason));
  const wasUsed = (role: SubjectRole): boolean =>
    (role === "operator" && operatorFell) ||
    ran.some(({ tookPart, judges }) => (tookPart ?? judges)?.includes(role) ?? true);
  return named?.filter((role) => !wasUsed(role));
}

function judgeScenario(scenario: ScenarioResult, entries: BaselineEntry[]): ScenarioResult {
  if (scenario.status !== "failed" && scenario.status !== "known-failure") return scenario;
  const failures = scenario.attempts.filter(({ status }) => status === "failed");
  const excuses = excusesFor(failures, scenario.flaky ? entries.filter(({ intermittent }) => intermittent) : entries);
  const unexcused = failures.find((failure) => !excuses.has(failure));
  if (!unexcused && excuses.size > 0) return { ...scenario, status: "known-failure" };
  const { reason, signature } = unexcused ?? scenario;
  return { ...scenario, status: "failed", reason, signature };
}

function judgeInvariant(invariant: InvariantResult, entries: BaselineEntry[]): InvariantResult {
  const excuses = excusesFor(invariant.violations, entries);
  const violations = invariant.violations.map((violation) => ({ ...violation, known: excuses.has(violation) }));
  const checked = invariant.checkedIn.length > 0 && !invariant.unread?.length;
  if (violations.length === 0) return { ...invariant, status: checked ? "passed" : "skipped" };
  return { ...invariant, status: violations.every(({ known }) => known) ? "known-failure" : "failed", violations };
}

function isStale(item: ScenarioResult | InvariantResult, all: BaselineEntry[] | undefined, ran: string[]): boolean {
  return (
    item.status === "passed" && entriesFor(item, all).some((entry) => !isOutdated(entry) && isDisproved(entry, ran))
  );
}

/** Whether a pass shows that the entry no longer holds, given the scenarios in which it was checked. */
export function isDisproved({ intermittent, seenIn = [] }: BaselineEntry, checkedIn: string[]): boolean {
  return !intermittent && seenIn.every((id) => checkedIn.includes(id));
}
