import { randomInt } from "node:crypto";
import { inspect, stripVTControlCharacters } from "node:util";
import type { KubeClient } from "../../kube/client.ts";
import { firstError, messageOf } from "../../process/errors.ts";
import { removeTree } from "../../process/remove.ts";
import type { DaemonClient } from "../daemon/client.ts";
import type { Notice } from "../daemon/protocol.ts";
import { Failure } from "../failure.ts";
import { checkInvariants } from "../invariants/invariants.ts";
import { isDebugged } from "../patience.ts";
import { type Attempt, infoOf } from "../results.ts";
import { skipReason } from "../subjects/features.ts";
import type { Definition } from "./definition.ts";
import { createFixtures, type Fixtures } from "./fixtures.ts";
import { type RunContext, Session } from "./session.ts";
import { unlessAborted } from "./wait.ts";

export type Body = (fixtures: Fixtures) => Promise<void>;

export interface Connection {
  run: RunContext;
  daemon: DaemonClient;
  kube: KubeClient;
}

export interface Outcome {
  attempt: Attempt;
  /** Not for reports, which must hide them. */
  credentials: string[];
}

type Verdict = Pick<Attempt, "status" | "reason" | "wanted" | "seen">;

/** Runs one scenario from its turn to its clean-up, and says who is to blame if it does not pass. Never throws. */
export async function attempt(definition: Definition, body: Body, { run, daemon, kube }: Connection): Promise<Outcome> {
  const { id } = definition;
  const blank = {
    ...infoOf(definition),
    startedAt: Date.now(),
    durationMs: 0,
    timeline: [],
    invariants: [],
    volatile: [],
  };
  const reason = skipReason(definition.needs, run.subjects, run.environment);
  if (reason) return { attempt: { ...blank, status: "skipped", reason }, credentials: [] };

  // An operator that cannot be told where to look would act on the other scenarios' Functions too.
  const isUnscoped =
    definition.operator === "own" && !run.subjects.features.present.includes("operator:watch-namespace");
  const mode = isUnscoped ? "alone" : definition.operator;
  const session = new Session(run, daemon, kube, namespaceFor(id));
  const { namespace, journal } = session;
  using _listening = daemon.listen((notice) => deliver(notice, session));

  let verdict: Verdict = { status: "passed" };
  let invariants: Attempt["invariants"] = [];
  let deadline: NodeJS.Timeout | undefined;
  try {
    await daemon.call("begin", namespace, mode, definition.weight).finally(() => (journal.startedAt = Date.now()));
    const minutes = definition.minutes * run.patience;
    deadline = setTimeout(() => session.abort(new Failure("The scenario did not finish in time.")), minutes * 60_000);
    if (isDebugged()) clearTimeout(deadline);
    await session.history.follow(namespace);
    const fixtures = createFixtures(session, mode);
    try {
      await unlessAborted(session.signal, () => body(fixtures));
    } catch (error) {
      verdict = verdictOf(session.signal.aborted ? session.signal.reason : error, definition);
    }
    // This also throws if the environment has failed, which no subject is then blamed for.
    await session.flush();
    if (verdict.status === "passed") session.signal.throwIfAborted();
    if (!definition.judges.includes("environment") && !session.signal.aborted) {
      invariants = await checkInvariants({ session, fixtures, definition, passed: verdict.status === "passed" });
    }
  } catch (error) {
    verdict = verdictOf(session.signal.aborted ? session.signal.reason : error, definition);
  }
  clearTimeout(deadline);
  const durationMs = Date.now() - journal.startedAt;
  const timeline = journal.entries.toSorted((a, b) => a.time - b.time);

  const problem = await cleanUp(session);
  if (problem && verdict.status === "passed") verdict = { status: "error", reason: `Clean-up failed: ${problem}` };
  const volatile = [run.dir, namespace];
  return {
    attempt: { ...blank, ...verdict, startedAt: journal.startedAt, durationMs, timeline, invariants, volatile },
    credentials: session.credentials,
  };
}

function deliver(notice: Notice, session: Session): void {
  if (notice.type === "aborted") session.abort(new Error(notice.message));
  if (!("scenario" in notice) || notice.scenario !== session.namespace) return;
  if (notice.type === "happened") session.journal.record(notice.observation);
  else session.abort(new Failure(notice.message));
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

function verdictOf(thrown: unknown, { judges }: Definition): Verdict {
  const error = firstError(thrown);
  const status = judges.includes("environment") ? "error" : "failed";
  if (error instanceof Failure) return { status, reason: error.message, wanted: error.wanted, seen: error.seen };
  if (error instanceof Error && (error.name === "AssertionError" || "matcherResult" in error)) {
    const { expected, actual } = error as { expected?: unknown; actual?: unknown };
    const show = (value: unknown): string => (typeof value === "string" ? value : inspect(value, { depth: 6 }));
    const comparison =
      expected === undefined && actual === undefined ? {} : { wanted: show(expected), seen: show(actual) };
    return { status, reason: stripVTControlCharacters(error.message), ...comparison };
  }
  const isBug = error instanceof TypeError || error instanceof ReferenceError;
  return { status: "error", reason: isBug ? `${error.stack}` : messageOf(error) };
}

/** Short, because Knative builds host names from it, and unique, because namespaces take long to go. */
function namespaceFor(id: string): string {
  return `${id.slice(0, 16).replace(/-$/, "")}-${randomInt(36 ** 5)
    .toString(36)
    .padStart(5, "0")}`;
}
