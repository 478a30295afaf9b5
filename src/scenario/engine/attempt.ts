import { randomInt } from "node:crypto";
import { RUNTIME_LABEL } from "../../contract/deployers.ts";
import { Failure } from "../../contract/failure.ts";
import type { SubjectFeature } from "../../contract/features.ts";
import { MAIN_CHECK, subjectRoles } from "../../contract/requirement.ts";
import { USUAL_RUNTIME } from "../../contract/runtimes.ts";
import type { Mode } from "../../daemon/scheduler.ts";
import { pipelineRuns } from "../../kube/tekton.ts";
import { proxyLogins } from "../../net/proxy.ts";
import { seal } from "../../record/seal.ts";
import { skipReason } from "../../subjects/features.ts";
import { withRuntime } from "../../subjects/runtime-support.ts";
import { messageOf } from "../../util/errors.ts";
import { removeTree } from "../../util/remove.ts";
import type { Attempt } from "../../verdict/results.ts";
import { createFixtures, type Fixtures } from "../api/fixtures.ts";
import { checkInvariants } from "../invariants/invariants.ts";
import { failureOf } from "./blame.ts";
import { Checks } from "./checks.ts";
import type { Connection, RunContext } from "./connection.ts";
import { type Definition, runtimeOf } from "./definition.ts";
import { standInLimit, withEvidence } from "./evidence.ts";
import { type Frame, framesOf } from "./frames.ts";
import { attemptOf, type Findings, skipped } from "./outcome.ts";
import { involved, participants, unearned } from "./participants.ts";
import { pauseAtFailure } from "./pause.ts";
import { REACTION_SECONDS } from "./rest.ts";
import { Session } from "./session.ts";
import { snapshot } from "./snapshot.ts";
import { unlessAborted } from "./wait.ts";

export type Body = (fixtures: Fixtures) => Promise<void>;

/** An upgrade also gets the session's own context, in which it replaces the subjects. */
type OwnBody = (fixtures: Fixtures, run: RunContext) => Promise<void>;

export interface Outcome {
  attempt: Attempt;
  /** For hiding them where they turn up in another scenario. */
  credentials: string[];
  /** The stack of each check that did not pass, by its name. */
  frames: Record<string, Frame[]>;
  /** Its first, if it began. */
  namespace?: string;
}

/** Runs one scenario from its turn to its clean-up, and gives each of its checks a result. Never throws. */
export async function attempt(definition: Definition, body: OwnBody, connection: Connection): Promise<Outcome> {
  const { environment } = connection.run;
  const runtime = runtimeOf(definition, connection.run.subjects.runtime);
  const subjects = withRuntime(connection.run.subjects, runtime);
  const isUnfit = runtime && !definition.runtimes.includes(runtime);
  const reason = isUnfit ? `it builds no ${runtime} function` : skipReason(definition.needs, subjects, environment);
  if (reason) return { attempt: skipped(definition, reason), credentials: [], frames: {} };

  const session = new Session({ ...connection, run: { ...connection.run, subjects } }, namespaceFor(definition.id));
  const frames: Outcome["frames"] = {};
  const checks = new Checks({
    harm: definition.harm,
    signal: session.signal,
    whySkipped: (needs) => skipReason(needs, subjects, environment),
    explain: async ({ name, harm }, thrown, since) => {
      frames[name] = framesOf(thrown);
      // This throws if the environment has failed, which no subject is then blamed for.
      await session.flush();
      // A stand-in's limit can fail a wait or a command, but cannot make a subject leak what an assertion then sees.
      const isConclusive = harm === "security" && name !== MAIN_CHECK && !(thrown instanceof Failure);
      return withEvidence(session, failureOf(thrown, definition.judges), since, isConclusive);
    },
    onOutcome: ({ name, status }) => session.record.add({ source: "check", time: Date.now(), name, status }),
  });

  const findings: Findings = { checks: [], invariants: [] };
  try {
    await perform(session, definition, body, checks, findings);
  } catch (error) {
    checks.overrule(failureOf(session.signal.aborted ? session.signal.reason : error, definition.judges));
  }
  const times = { startedAt: session.startedAt, durationMs: Date.now() - session.startedAt };
  const entries = [...session.record.entries];
  const hidden = [...proxyLogins(subjects.baseEnv, connection.kube.proxy?.href), ...subjects.userSecrets];
  const outcome = (): Outcome => ({
    attempt: attemptOf(
      definition,
      { ...findings, ...times, checks: checks.outcomes },
      seal(entries, session.names, hidden),
    ),
    credentials: [...session.names.credentials.values(), ...hidden],
    frames,
    namespace: session.namespace,
  });
  // If the environment has gone meanwhile, the clean-up says so.
  if (session.run.pause) await pauseAtFailure(session, outcome()).catch(() => {});
  const problem = await cleanUp(session);
  if (problem) checks.overrule({ owner: "harness", kind: "error", reason: `Clean-up failed: ${problem}` });
  return outcome();
}

/** Adds to the findings as it goes, so that they are there however it ends. */
async function perform(
  session: Session,
  definition: Definition,
  body: OwnBody,
  checks: Checks,
  findings: Findings,
): Promise<void> {
  const mode = modeOf(definition, session.run.subjects.features.present);
  using _deadline = await session.begin(mode, definition);
  const fixtures = createFixtures(session, mode, checks);
  const completed = await checks.runMain(() => unlessAborted(session.signal, () => body(fixtures, session.run)));
  await session.flush();
  demandRuntime(session);
  Object.assign(findings, await demandParticipation(session, definition, fixtures, checks));

  if (!definition.judges.includes("environment")) {
    distrustAfterRefusal(session, checks);
    findings.invariants = await checkInvariants({ session, fixtures, definition, completed });
  }
  findings.involved = involved(session, definition, findings.tookPart ?? []);
  if (checks.hasFailed() || findings.invariants.some(({ violations }) => violations.length > 0)) {
    Object.assign(findings, await snapshot(session, fixtures));
  }
  // An operator that falls while the invariants are checked has still fallen.
  session.signal.throwIfAborted();
}

/** A scenario that has built a function of its own choice says nothing of the runtime that it is reported for. */
function demandRuntime({ run, record }: Session): void {
  const { runtime = USUAL_RUNTIME } = run.subjects;
  const built = record.changes(pipelineRuns).map(({ object }) => object.metadata.labels?.[RUNTIME_LABEL]);
  if (runtime === USUAL_RUNTIME || !built.includes(USUAL_RUNTIME)) return;
  throw new Error(`it built a Node function, and not one of ${runtime}: use functions.source(), or set its runtimes`);
}

/** A check may pass only because a stand-in failed a build that the subject was meant to fail, or never got to do. */
function distrustAfterRefusal(session: Session, checks: Checks): void {
  const limit = standInLimit(session);
  if (!limit) return;
  const { entries } = session.record;
  const later = entries.slice(entries.findIndex(({ source }) => source === "refusal"));
  const names = later.flatMap((entry) => (entry.source === "check" ? entry.name : []));
  if (names.includes(MAIN_CHECK) && checks.allHeld()) checks.overrule(limit);
  checks.withdrawPasses("blocked", "a stand-in refused something before it", names);
}

/** A pass is earned: each subject that a scenario judges has to be seen taking part. */
async function demandParticipation(
  session: Session,
  definition: Definition,
  fixtures: Fixtures,
  checks: Checks,
): Promise<Pick<Findings, "tookPart">> {
  const judged = subjectRoles.filter((role) => definition.judges.includes(role));
  let seen = participants(session, definition);
  if (judged.some((role) => !seen.includes(role)) && checks.allHeld()) {
    await fixtures.timeline.settled(REACTION_SECONDS);
    seen = participants(session, definition);
  }
  const absent = judged.find((role) => !seen.includes(role));
  if (absent && !session.run.environment.features.includes("env:audit-log")) {
    checks.withdrawPasses("skipped", "without an audit log, nothing shows that the subject took part");
  } else if (absent) {
    if (checks.allHeld()) checks.overrule(unearned(absent));
    checks.withdrawPasses("blocked", "a subject that it judges took no part");
  }
  // A subject that failed a check was tested by it, even if it did nothing at all.
  return { tookPart: [...new Set([...seen, ...(checks.hasFailed() ? judged : [])])] };
}

function modeOf({ operator, needs }: Definition, features: SubjectFeature[]): Mode {
  // An operator that cannot be told where to look would act on the other scenarios' Functions too.
  if (operator === "own" && !features.includes("operator:watch-namespace")) return "alone";
  // Otherwise it would depend on the selection whether an operator acts on the Function that the CLI writes.
  if (operator === "none" && needs.includes("cli:sync") && features.includes("operator:stoppable")) return "own";
  return operator;
}

/** Every step runs whatever the others do. Resolves with the first problem. */
async function cleanUp(session: Session): Promise<string | undefined> {
  const problems: string[] = [];
  for (const step of [
    () => session[Symbol.asyncDispose](),
    () => session.daemon.call("end", session.namespace),
    () => removeTree(session.dir),
  ]) {
    await step().catch((error) => problems.push(messageOf(error)));
  }
  return problems[0];
}

/** Short, because Knative builds host names from it, and unique, because namespaces take long to go. */
function namespaceFor(id: string): string {
  return `${id.slice(0, 16).replace(/-$/, "")}-${randomInt(36 ** 5)
    .toString(36)
    .padStart(5, "0")}`;
}
