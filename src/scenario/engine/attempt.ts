import { randomInt } from "node:crypto";
import type { KubeConfig } from "@kubernetes/client-node";
import { Failure } from "../../contract/failure.ts";
import type { SubjectFeature } from "../../contract/features.ts";
import { type Role, subjectRoles } from "../../contract/requirement.ts";
import type { DaemonClient } from "../../daemon/client.ts";
import type { Notice } from "../../daemon/protocol.ts";
import { fromWire } from "../../daemon/rpc.ts";
import type { Mode } from "../../daemon/scheduler.ts";
import type { KubeClient } from "../../kube/client.ts";
import { proxyLogins } from "../../net/proxy.ts";
import { encodeRecord } from "../../record/storage.ts";
import { skipReason } from "../../subjects/features.ts";
import { isDebugged } from "../../subjects/patience.ts";
import { messageOf } from "../../util/errors.ts";
import { removeTree } from "../../util/remove.ts";
import { type Attempt, infoOf } from "../../verdict/results.ts";
import { createFixtures, type Fixtures } from "../api/fixtures.ts";
import { checkInvariants } from "../invariants/invariants.ts";
import { failureOf } from "./blame.ts";
import { Checks } from "./checks.ts";
import type { Definition } from "./definition.ts";
import { participants, unearned } from "./participants.ts";
import { type RunContext, Session } from "./session.ts";
import { snapshot } from "./snapshot.ts";
import { type Verdict, verdictOf } from "./verdict.ts";
import { unlessAborted } from "./wait.ts";

export type Body = (fixtures: Fixtures) => Promise<void>;

export interface Connection {
  run: RunContext;
  daemon: DaemonClient;
  kube: KubeClient<KubeConfig>;
}

export interface Outcome {
  attempt: Attempt;
  /** Not for reports, which must hide them. */
  credentials: string[];
}

/** Runs one scenario from its turn to its clean-up, and says who is to blame if it does not pass. Never throws. */
export async function attempt(definition: Definition, body: Body, { run, daemon, kube }: Connection): Promise<Outcome> {
  const { id } = definition;
  const blank = {
    ...infoOf(definition),
    startedAt: Date.now(),
    durationMs: 0,
    timeline: [],
    checks: [],
    record: "",
    invariants: [],
    volatile: [],
  };
  const reason = skipReason(definition.needs, run.subjects, run.environment);
  if (reason) return { attempt: { ...blank, status: "skipped", reason }, credentials: [] };

  const mode = modeOf(definition, run.subjects.features.present);
  const session = new Session(run, daemon, kube, namespaceFor(id));
  const { namespace } = session;
  using _listening = daemon.listen((notice) => deliver(notice, session));

  const checks = new Checks({
    harm: definition.harm,
    signal: session.signal,
    whySkipped: (needs) => skipReason(needs, run.subjects, run.environment),
    explain: async (thrown) => ({ failure: failureOf(thrown, definition.judges) }),
    onOutcome: () => {},
  });
  let verdict: Verdict = { status: "passed" };
  let invariants: Attempt["invariants"] = [];
  let findings: Pick<Attempt, "tookPart" | "state" | "steps"> = {};
  let deadline: NodeJS.Timeout | undefined;
  try {
    const size = { weight: definition.weight, minutes: definition.minutes };
    await daemon.call("begin", namespace, mode, size).finally(() => session.timeline.start());
    const minutes = definition.minutes * run.patience;
    deadline = setTimeout(
      () => session.abort(new Failure("The scenario did not finish in time.", { cause: "deadline" })),
      minutes * 60_000,
    );
    if (isDebugged()) clearTimeout(deadline);
    await session.follow(namespace);
    const fixtures = createFixtures(session, mode, checks);
    await checks.runMain(() => unlessAborted(session.signal, () => body(fixtures)));
    const { name, status, failure } = checks.outcomes.find(({ failure }) => failure) ?? {};
    if (failure) {
      const { wanted, seen, cause } = failure;
      verdict = {
        status: status === "failed" ? status : "error",
        reason: `[${name}] ${failure.reason}`,
        wanted,
        seen,
        cause,
      };
    }
    // This also throws if the environment has failed, which no subject is then blamed for.
    await session.flush();
    let tookPart = participants(session, fixtures, definition);
    const isAbsent = (role: Role): boolean => role !== "environment" && !tookPart.includes(role);
    if (verdict.status === "passed" && definition.judges.some(isAbsent)) {
      // A scenario may see a write before the audit log and the timeline's own watch have it.
      await fixtures.timeline.settled();
      tookPart = participants(session, fixtures, definition);
    }
    const absent = definition.judges.find(isAbsent);
    if (verdict.status === "passed") session.signal.throwIfAborted();
    if (verdict.status === "passed" && absent) verdict = verdictOf(unearned(absent), definition);
    // A subject that failed a scenario was tested by it, even if it did nothing at all.
    const judged = subjectRoles.filter((role) => verdict.status === "failed" && definition.judges.includes(role));
    findings = { tookPart: [...new Set([...tookPart, ...judged])] };
    if (!definition.judges.includes("environment") && !session.signal.aborted) {
      invariants = await checkInvariants({ session, fixtures, definition, passed: verdict.status === "passed" });
    }
    if (verdict.status === "failed" || invariants.some(({ violation }) => violation)) {
      findings = { ...findings, ...(await snapshot(session, fixtures)) };
    }
  } catch (error) {
    verdict = verdictOf(session.signal.aborted ? session.signal.reason : error, definition);
  }
  clearTimeout(deadline);
  const { startedAt } = session.timeline;
  const durationMs = Date.now() - startedAt;
  const timeline = session.timeline.entries().toSorted((a, b) => a.time - b.time);

  const problem = await cleanUp(session);
  if (problem && verdict.status === "passed") verdict = { status: "error", reason: `Clean-up failed: ${problem}` };
  const volatile = [run.dir, namespace];
  return {
    attempt: {
      ...blank,
      ...verdict,
      ...findings,
      startedAt,
      durationMs,
      timeline,
      invariants,
      volatile,
      checks: checks.outcomes,
      record: encodeRecord(timeline.map((line) => ({ source: "prose", time: line.time, line }))),
    },
    credentials: [...session.credentials, ...proxyLogins(run.subjects.baseEnv, kube.proxy?.href)],
  };
}

function deliver(notice: Notice, session: Session): void {
  if (notice.type === "aborted") session.abort(new Error(notice.message));
  if (!("scenario" in notice) || notice.scenario !== session.namespace) return;
  if (notice.type !== "happened") {
    session.abort(fromWire(notice.failure));
    return;
  }
  const { observation } = notice;
  // What the shared operator says without naming a namespace may concern any scenario, or none.
  const isOurs = observation.source !== "operator" || observation.text.includes(session.namespace);
  if (isOurs) session.timeline.record(observation);
  else session.timeline.overhear(observation);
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
