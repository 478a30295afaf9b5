import { shellCommand } from "../process/shell.ts";
import { createRedactor } from "../record/redact.ts";
import { thinOut } from "../report/timelines.ts";
import type { SubjectInfo } from "../subjects/subjects.ts";
import { cut, groupBy, printable } from "../util/text.ts";
import type { Attempt, InvariantInfo, RunRecord, ScenarioInfo, TimelineEntry } from "./results.ts";
import type { AttemptResult, Findings, InvariantResult, ScenarioResult, Timeline } from "./schema.ts";
import { signatureOf, wordingOf } from "./signature.ts";

/** In characters, but for `entries`. */
const LIMITS = {
  line: 600,
  text: 16_000,
  entries: 3000,
  states: 20,
  steps: 200,
  passedDetails: 200_000,
  otherDetails: 1_000_000,
};

type Clean = (text: string) => string;

/** Turns a record into what may be published: redacted, printable and of bounded size. */
export function findingsOf(record: RunRecord): Findings & { timelines: Timeline[] } {
  const clean = cleaner(record.credentials);
  const line: Clean = (text) => cut(clean(text).replaceAll("\n", " "), LIMITS.line);
  const subject = ({ name, version }: SubjectInfo): SubjectInfo => ({ name: line(name), version: line(version) });
  const attempts = groupBy(record.attempts, ({ id }) => id);
  const scenarios = new Map<string, ScenarioInfo>([...record.selected, ...record.attempts].map((s) => [s.id, s]));
  const { environment, subjects, shard, error } = record;

  return {
    error: error === undefined ? undefined : cut(clean(error), LIMITS.text),
    startedAt: new Date(record.startedAt).toISOString(),
    durationMs: Math.max(0, Math.round(record.durationMs)),
    environment: {
      kind: environment.kind,
      name: line(environment.name),
      versions: Object.fromEntries(Object.entries(environment.versions).map(([part, is]) => [part, line(is)])),
      standIns: environment.standIns,
    },
    subjects: {
      cli: subject(subjects.cli),
      operator: subject(subjects.operator),
      operatorCli: subject(subjects.operatorCli),
      mutant: subjects.mutant,
    },
    named: record.named,
    features: record.features,
    scenarios: [...scenarios.values()].map((info) => {
      const results = (attempts.get(info.id) ?? []).map((attempt) => attemptResult(attempt, clean));
      return scenarioResult(
        info,
        results,
        record.rerun.map((word) => clean(word).replaceAll("\n", " ")),
        record.isVitest,
      );
    }),
    invariants: invariantResults(record, clean),
    unusedRights: record.unusedRights?.map(line),
    shard: shard && { index: shard.index, count: shard.count, selectedOverall: record.selectedOverall },
    timelines: [...attempts.values()].flatMap((repeats) => timelinesOf(repeats, clean)),
  };
}

export function cleaner(credentials: string[]): Clean {
  const redact = createRedactor(credentials);
  return (text) => {
    const redacted = redact(text);
    const plain = printable(redacted);
    // Taking out colour codes can join the halves of a credential.
    return plain === redacted ? plain : redact(plain);
  };
}

export function attemptResult(attempt: Attempt, clean: Clean): AttemptResult {
  const texts = [attempt.reason, attempt.cause, attempt.wanted, attempt.seen];
  const [reason, cause, wanted, seen] = texts.map((text) => text && clean(text));
  const failed = attempt.status === "failed";
  return {
    status: attempt.status,
    startedAt: new Date(attempt.startedAt).toISOString(),
    durationMs: Math.max(0, Math.round(attempt.durationMs)),
    // vitest's remark tells a reader nothing. Baselines of version 1 hold it, so the wording keeps it.
    reason: reason && cut(reason.replace(" // Object.is equality", ""), LIMITS.text),
    signature: failed ? signatureOf({ reason, cause, seen }, attempt.volatile) : undefined,
    wording: failed ? wordingOf(reason ?? "", attempt.volatile) : undefined,
    wanted: wanted && cut(wanted, LIMITS.text),
    seen: seen && cut(seen, LIMITS.text),
    location: attempt.location && cut(clean(attempt.location), LIMITS.line),
    tookPart: attempt.tookPart,
    sharedFrom: attempt.sharedFrom,
    state: attempt.state?.slice(0, LIMITS.states).map(({ title, text }) => ({
      title: cut(clean(title).replaceAll("\n", " "), LIMITS.line),
      text: cut(clean(text), LIMITS.text),
    })),
    steps: attempt.steps && fewSteps(attempt.steps).map((step) => cut(clean(step), LIMITS.text)),
  };
}

function fewSteps(steps: string[]): string[] {
  if (steps.length <= LIMITS.steps) return steps;
  const half = LIMITS.steps / 2;
  return [...steps.slice(0, half), `# [… ${steps.length - LIMITS.steps} steps cut …]`, ...steps.slice(-half)];
}

function scenarioResult(
  info: ScenarioInfo,
  attempts: AttemptResult[],
  rerun: string[],
  isVitest = false,
): ScenarioResult {
  const [error, failed, passed] = ["error", "failed", "passed"].map((is) => attempts.find((a) => a.status === is));
  const decisive = error ?? failed ?? passed ?? attempts[0];
  const flaky = failed && passed && true;
  return {
    id: info.id,
    suite: info.suite,
    title: info.title,
    level: info.level,
    basis: info.basis,
    source: info.source,
    judges: info.judges,
    status: decisive?.status ?? "error",
    durationMs: attempts.reduce((sum, attempt) => sum + attempt.durationMs, 0),
    reason: decisive ? decisive.reason : "The run ended before this scenario had a result.",
    signature: decisive?.signature,
    flaky,
    rerun: shellCommand(
      isVitest
        ? [...rerun, "-t", `(^| )${info.id}:`]
        : [...rerun, "--scenario", info.id, ...(flaky ? ["--repeat", `${attempts.length}`] : [])],
    ),
    attempts,
  };
}

function invariantResults(record: RunRecord, clean: Clean): InvariantResult[] {
  // What was seen while the environment was failing is not held against a subject.
  const checks = record.attempts
    .filter(({ status }) => status === "passed" || status === "failed")
    .flatMap(({ id: scenario, volatile, invariants }) => invariants.map((check) => ({ ...check, scenario, volatile })));
  const checksById = groupBy(checks, ({ id }) => id);
  // An invariant that was checked but not described still gates.
  const undescribed: InvariantInfo[] = [...checksById.keys()]
    .filter((id) => !record.invariants.some((info) => info.id === id))
    .map((id) => ({
      id,
      title: id,
      level: "must" as const,
      basis: "expected",
      source: "",
      judges: [],
      harm: "wrong-result",
      reach: "run",
    }));

  return [...record.invariants, ...undescribed].map(({ id, title, level, basis, source, judges }) => {
    const own = checksById.get(id) ?? [];
    const violations = new Map<string, InvariantResult["violations"][number]>();
    for (const { violation, cause, scenario, volatile } of own) {
      if (violation === undefined) continue;
      const reason = clean(violation);
      const signature = signatureOf({ reason, cause: cause && clean(cause) }, volatile);
      violations.set(`${scenario} ${signature}`, {
        scenario,
        reason: cut(reason, LIMITS.text),
        signature,
        wording: wordingOf(reason, volatile),
        known: false,
      });
    }
    const read = own.filter(({ unread, violation }) => unread === undefined || violation !== undefined);
    const unread = own.flatMap(({ scenario, unread }) =>
      unread === undefined ? [] : { scenario, reason: cut(clean(unread), LIMITS.line) },
    );
    return {
      ...{ id, title, level, basis, source, judges },
      status: "skipped",
      checkedIn: [...new Set(read.map(({ scenario }) => scenario))],
      unread: unread.length > 0 ? unread : undefined,
      violations: [...violations.values()],
    };
  });
}

/** Of one scenario's attempts, the first with each outcome keeps its timeline. */
function timelinesOf(repeats: Attempt[], clean: Clean): Timeline[] {
  const outcomes = repeats.map(({ status, reason = "", cause = "", volatile, invariants }) => {
    const violated = invariants.filter(({ violation }) => violation !== undefined).map(({ id }) => id);
    return [status, signatureOf({ reason: clean(reason), cause: clean(cause) }, volatile), ...violated].join("\n");
  });
  return repeats.flatMap((attempt, index) => {
    if (attempt.timeline.length === 0 || outcomes.indexOf(outcomes[index] ?? "") < index) return [];
    return { scenario: attempt.id, attempt: index, entries: entriesOf(attempt, clean) };
  });
}

function entriesOf({ timeline, status }: Attempt, clean: Clean): TimelineEntry[] {
  const entries = thinOut(
    timeline.toSorted((a, b) => a.time - b.time),
    LIMITS.entries,
  );
  const budget = status === "passed" ? LIMITS.passedDetails : LIMITS.otherDetails;
  let limit = LIMITS.text;
  while (entries.reduce((sum, { detail = "" }) => sum + Math.min(detail.length, limit), 0) > budget) limit >>= 1;
  return entries.map(({ time, source, summary, detail, problem }) => ({
    time,
    source,
    summary: cut(clean(summary), LIMITS.line),
    detail: detail ? cut(clean(detail), limit) : undefined,
    problem: problem || undefined,
  }));
}
