// Turns what a run hands over into what may be published: redacted, printable and of bounded size.

import { groupBy, mapKeys, mapValues, uniq, uniqBy } from "es-toolkit";
import { blamesSubject, type FailureData } from "../contract/failure.ts";
import { MAIN_CHECK } from "../contract/requirement.ts";
import { shellCommand } from "../process/shell.ts";
import { createRedactor } from "../record/redact.ts";
import { refusalsIn } from "../record/refusals.ts";
import { decodeRecord } from "../record/storage.ts";
import type { SubjectInfo } from "../subjects/subjects.ts";
import { cut, printable } from "../util/text.ts";
import type { Attempt, CheckOutcome, InvariantInfo, RunRecord, ScenarioInfo } from "./results.ts";
import type {
  AttemptResult,
  CheckResult,
  FailureResult,
  Findings,
  InvariantResult,
  Results,
  ScenarioResult,
  StoredRecord,
} from "./schema.ts";
import { signatureOf } from "./signature.ts";

/** `line` and `text` are in characters. */
const LIMITS = { line: 600, text: 16_000, states: 20, steps: 200, refusals: 20 };

type Clean = (text: string) => string;

export function cleaner(credentials: string[]): Clean {
  const redact = createRedactor(credentials);
  return (text) => {
    const redacted = redact(text);
    const plain = printable(redacted);
    // Taking out colour codes can join the halves of a credential.
    return plain === redacted ? plain : redact(plain);
  };
}

const lineOf = (text: string, clean: Clean): string => cut(clean(text).replaceAll("\n", " "), LIMITS.line);
const textOf = (text: string | undefined, clean: Clean): string | undefined => text && cut(clean(text), LIMITS.text);

export function findingsOf(record: RunRecord, clean: Clean): Findings {
  const line: Clean = (text) => lineOf(text, clean);
  const subject = ({ name, version }: SubjectInfo): SubjectInfo => ({ name: line(name), version: line(version) });
  const attempts = attemptsById(record);
  const scenarios = new Map<string, ScenarioInfo>([...record.selected, ...record.attempts].map((s) => [s.id, s]));
  const { environment, subjects, shard, error } = record;
  const command = record.rerun.map((word) => clean(word).replaceAll("\n", " "));
  const scenario = (info: ScenarioInfo): ScenarioResult => {
    const result = scenarioResult(info, attempts.get(info.id) ?? [], clean);
    return { ...result, rerun: shellCommand([...command, ...selectorOf(result, record)]) };
  };

  return {
    error: textOf(error, clean),
    startedAt: new Date(record.startedAt).toISOString(),
    durationMs: Math.max(0, Math.round(record.durationMs)),
    environment: {
      kind: environment.kind,
      name: line(environment.name),
      versions: Object.fromEntries(Object.entries(environment.versions).map(([part, is]) => [part, line(is)])),
      standIns: environment.standIns,
      operatorPerScenario: environment.operatorPerScenario,
    },
    subjects: {
      cli: subject(subjects.cli),
      operator: subject(subjects.operator),
      operatorCli: subject(subjects.operatorCli),
      funcUtils: subjects.funcUtils,
      mutant: subjects.mutant,
    },
    madeWith: record.madeWith && {
      ...record.madeWith,
      flags: mapValues(record.madeWith.flags, ({ value, stamp }) => ({ value: clean(value), stamp })),
    },
    named: record.named,
    runtime: record.runtime,
    features: record.features,
    scenarios: [...scenarios.values()].map(scenario),
    invariants: invariantResults(record, clean),
    unusedRights: record.unusedRights?.map(line),
    shard: shard && { index: shard.index, count: shard.count, selectedOverall: record.selectedOverall },
  };
}

function selectorOf({ id, attempts }: ScenarioResult, { isVitest }: RunRecord): string[] {
  if (isVitest) return ["-t", `(^| )${id}:`];
  const differ = new Set(attempts.map(({ checks }) => checks.map(({ status }) => status).join())).size > 1;
  return ["--scenario", id, ...(differ ? ["--repeat", `${attempts.length}`] : [])];
}

function attemptsById({ attempts }: RunRecord): Map<string, Attempt[]> {
  return new Map(Object.entries(groupBy(attempts, ({ id }) => id)));
}

/** Its status and checks are the gate's to fill in, from the attempts. */
export function scenarioResult(info: ScenarioInfo, repeats: Attempt[], clean: Clean): ScenarioResult {
  const { id, suite, title, level, basis, source, judges, harm, replaces } = info;
  const attempts = repeats.map((attempt) => attemptResult(attempt, clean));
  return {
    ...{ id, suite, title, level, basis, source, judges, harm },
    replaces: replaces.length > 0 ? replaces : undefined,
    status: "error",
    durationMs: attempts.reduce((sum, attempt) => sum + attempt.durationMs, 0),
    reason: "The run ended before this scenario had a result.",
    signature: undefined,
    flaky: undefined,
    rerun: "",
    checks: [],
    attempts,
  };
}

function attemptResult(attempt: Attempt, clean: Clean): AttemptResult {
  const checks = outcomesOf(attempt).map((outcome) => checkResult(outcome, clean));
  const first = checks.find(({ status }) => status === attempt.status);
  const wentWrong = checks.some(({ owner }) => owner) || attempt.invariants.some(({ violations }) => violations.length);
  return {
    status: attempt.status,
    startedAt: new Date(attempt.startedAt).toISOString(),
    durationMs: Math.max(0, Math.round(attempt.durationMs)),
    reason: first?.reason,
    signature: first?.signature,
    wanted: first?.wanted,
    seen: first?.seen,
    location: attempt.location && lineOf(attempt.location, clean),
    tookPart: attempt.tookPart,
    sharedFrom: attempt.sharedFrom,
    state: attempt.state?.slice(0, LIMITS.states).map(({ title, text }) => ({
      title: lineOf(title, clean),
      text: cut(clean(text), LIMITS.text),
    })),
    steps: attempt.steps && fewSteps(attempt.steps).map((step) => cut(clean(step), LIMITS.text)),
    refusals: wentWrong ? lastRefusals(attempt.record, clean) : undefined,
    checks,
  };
}

/** An attempt's status that none of its checks bears out goes to the main one, so that it can never count as a pass. */
function outcomesOf({ status, reason = "", harm, checks }: Attempt): CheckOutcome[] {
  if (checks.some((check) => check.status === status)) return checks;
  const failures: Partial<Record<Attempt["status"], FailureData>> = {
    failed: { owner: "pair", kind: "miss", reason },
    error: { owner: "harness", kind: "error", reason },
  };
  const main = { name: MAIN_CHECK, harm, status, reason: reason || undefined, failure: failures[status] };
  return [...checks.filter(({ name }) => name !== MAIN_CHECK), main];
}

function checkResult({ name, status, harm, reason, failure, location }: CheckOutcome, clean: Clean): CheckResult {
  const check = { name: lineOf(name, clean), status, harm };
  if (!failure) return { ...check, reason: textOf(reason, clean) };
  const { signature, ...result } = failureResult(failure, clean);
  return {
    ...check,
    signature: status === "failed" ? signature : undefined,
    ...result,
    location: location && lineOf(location, clean),
  };
}

function failureResult(failure: FailureData, clean: Clean): FailureResult {
  const { owner, kind } = failure;
  const [step, cause, buildError] = [failure.step, failure.cause, failure.buildError].map((t) => t && clean(t));
  const reason = clean(failure.reason);
  const bounded = (text: string | undefined): string | undefined => text && cut(text, LIMITS.text);
  return {
    signature: signatureOf({ step, cause, buildError, reason }),
    ...{ owner, kind },
    reason: cut(reason, LIMITS.text),
    step: bounded(step),
    cause: bounded(cause),
    quote: textOf(failure.quote, clean),
    buildError: bounded(buildError),
    wanted: textOf(failure.wanted, clean),
    seen: textOf(failure.seen, clean),
  };
}

function fewSteps(steps: string[]): string[] {
  if (steps.length <= LIMITS.steps) return steps;
  const half = LIMITS.steps / 2;
  return [...steps.slice(0, half), `# [… ${steps.length - LIMITS.steps} steps cut …]`, ...steps.slice(-half)];
}

/** The last ones, which are the nearest to a failure. */
function lastRefusals(record: string, clean: Clean): string[] | undefined {
  const lines = refusalsIn(decodeRecord(record)).slice(-LIMITS.refusals);
  return lines.length > 0 ? lines.map((line) => lineOf(line, clean)) : undefined;
}

function invariantResults(record: RunRecord, clean: Clean): InvariantResult[] {
  // What was seen while the machine was failing is not held against a subject.
  const outcomes = record.attempts
    .filter(({ checks }) => !checks.some(({ failure }) => failure?.owner === "machine"))
    .flatMap(({ id: scenario, invariants }) => invariants.map((outcome) => ({ ...outcome, scenario })));
  const byId = new Map(Object.entries(groupBy(outcomes, ({ id }) => id)));
  // An invariant that was checked but not described still gates.
  const undescribed = [...byId.keys()].map((id): InvariantInfo => {
    return {
      id,
      title: id,
      level: "must",
      basis: "expected",
      source: "",
      judges: [],
      harm: "wrong-result",
      reach: "run",
    };
  });

  const infos = uniqBy([...record.invariants, ...undescribed], ({ id }) => id);
  return infos.map(({ id, title, level, basis, source, judges, harm, reach }) => {
    const own = (byId.get(id) ?? []).map(({ scenario, violations, unread }) => ({
      scenario,
      violations: violations.filter(({ failure }) => blamesSubject(failure.owner)),
      unread: unread ?? violations.find(({ failure }) => !blamesSubject(failure.owner))?.failure.reason,
    }));
    const violations = own.flatMap(({ scenario, violations }) =>
      violations.map(({ place, failure }) => {
        return { scenario, place: lineOf(place, clean), ...failureResult(failure, clean), known: false };
      }),
    );
    const read = own.filter(({ unread, violations }) => unread === undefined || violations.length > 0);
    const unread = own.flatMap(({ scenario, unread }) =>
      unread === undefined ? [] : { scenario, reason: lineOf(unread, clean) },
    );
    return {
      ...{ id, title, level, basis, source, judges, harm, reach },
      status: "skipped",
      checkedIn: uniq(read.map(({ scenario }) => scenario)),
      unread: unread.length > 0 ? unread : undefined,
      violations: uniqBy(violations, ({ scenario, place, signature }) => JSON.stringify([scenario, place, signature])),
    };
  });
}

/** Of one scenario's attempts, the first with each outcome keeps its record. */
export function recordsOf(record: RunRecord, { scenarios }: Results, clean: Clean): StoredRecord[] {
  const byId = attemptsById(record);
  return scenarios.flatMap(({ id, attempts }) => {
    const repeats = (byId.get(id) ?? []).map(({ record: text, invariants }, attempt) => {
      const checks = attempts[attempt]?.checks.map(({ name, status, signature }) => [name, status, signature]);
      const places = invariants.flatMap((each) => each.violations.map(({ place }) => [each.id, place]));
      return { attempt, text, outcome: JSON.stringify([checks, places]) };
    });
    const kept = uniqBy(
      repeats.filter(({ text }) => text !== ""),
      ({ outcome }) => outcome,
    );
    return kept.map(({ attempt, text }) => ({ scenario: id, attempt, text: cleanRecord(text, clean) }));
  });
}

/** A scenario knew only its own credentials, and an operator that is shared may print those of another. */
function cleanRecord(text: string, clean: Clean): string {
  const suspect = (part: string): boolean => part.includes("\\u001b") || clean(part) !== part;
  if (!suspect(text)) return text;
  // Blanking a line as text could take an escape or a quote with it.
  const cleanValue = (_key: string, value: unknown): unknown => {
    if (typeof value === "string") return clean(value);
    return typeof value === "object" && value && !Array.isArray(value) ? mapKeys(value, (_, key) => clean(key)) : value;
  };
  return text.replace(/[^\n]+/g, (line) => (suspect(line) ? JSON.stringify(JSON.parse(line, cleanValue)) : line));
}
