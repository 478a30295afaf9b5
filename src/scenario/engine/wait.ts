import { setTimeout as delay } from "node:timers/promises";
import { Failure, type Owner } from "../../contract/failure.ts";
import type { Line } from "../../record/entries.ts";
import { linesOf } from "../../record/lines.ts";
import { isDebugged } from "../../subjects/patience.ts";
import { indent } from "../../util/text.ts";
import { FINAL_SECONDS, hasAnswered, RestWatch } from "./rest.ts";
import type { Session } from "./session.ts";
import { findStuck, type Stuck } from "./stuck.ts";

export interface WaitOptions {
  /** How long nothing at all may happen. Raise it where the subject is meant to be silent, as in a back-off. */
  silenceSeconds?: number | undefined;
}

export interface Wait extends WaitOptions {
  /** The first line of the failure. It names the cause and holds no times. */
  headline(): string;
  /** For baselines: what was seen, with none of our words. */
  cause?(): string;
  /** The subject's own error, if it gave one. */
  quote?(): string | undefined;
  wanted: string;
  /** For baselines: what was asked. It is `wanted` by default. */
  step?: string;
  /** Whose failure it is, where the wait knows. */
  owner?: Owner;
  seen(): string;
  /** Says why there is no use in waiting, once that is so. */
  hopeless?(): string | undefined;
  /** The function that has to come to run for this wait to succeed. The wait ends once that is stuck. */
  needsRunning?: string | undefined;
  /** For what may still come after the operator has given its answer. */
  outlastsRest?: boolean;
}

const SILENCE_SECONDS = 25;
const BUSY_SECONDS = 120;
const HISTORY_LINES = 12;

/**
 * Runs a wait, and gives up once the operator has come to rest on another answer, when nothing new has happened for a
 * while, or when much has happened for too long. A busy machine makes things slow but seldom silent, so this fails a
 * stuck subject soon without failing a slow one. `giveUp` ends the wait early.
 */
export async function wait<T>(
  session: Session,
  description: Wait,
  run: (signal: AbortSignal, giveUp: (why: string) => void) => Promise<T>,
): Promise<T> {
  const ended = new AbortController();
  const giveUp = (why: string | Stuck): void =>
    ended.abort(
      typeof why === "string"
        ? explain(session, description, why)
        : explain(session, withCause(description, why), "nothing was done to mend that"),
    );
  const signal = AbortSignal.any([session.signal, ended.signal]);
  const done = new AbortController();
  whyToGiveUp(session, description, done.signal).then(giveUp, (error) => done.signal.aborted || ended.abort(error));
  try {
    return await run(signal, giveUp);
  } catch (error) {
    // The reason was made in a timer. Here the stack leads to the scenario.
    if (signal.reason instanceof Failure) Error.captureStackTrace(signal.reason);
    throw signal.aborted ? signal.reason : error;
  } finally {
    done.abort();
  }
}

function withCause(description: Wait, { summary, cause }: Stuck): Wait {
  return { ...description, headline: () => `${summary}\n${description.headline()}`, cause: () => cause };
}

async function whyToGiveUp(session: Session, description: Wait, signal: AbortSignal): Promise<string | Stuck> {
  const { activity, run } = session;
  const silence = (description.silenceSeconds ?? SILENCE_SECONDS) * run.patience;
  const final = FINAL_SECONDS * run.patience;
  const limit = silence + BUSY_SECONDS * run.patience;
  // A subject that is meant to be silent for a while is not at rest.
  const endsAtRest = !description.outlastsRest && description.silenceSeconds === undefined;
  const watch = new RestWatch(session);
  const start = Date.now();
  let since = start;
  const secondsSince = (time: number): number => (Date.now() - Math.max(since, time)) / 1000;
  for (;;) {
    await delay(250, undefined, { signal });
    if (isDebugged(run.subjects)) continue;
    const why = description.hopeless?.();
    if (why) return why;
    const { needsRunning } = description;
    const stuck = needsRunning && findStuck(session, needsRunning, watch.stuckMs(final));
    if (stuck) return stuck;
    if (endsAtRest && watch.remainingMs(final) === 0 && hasAnswered(session)) {
      return "the operator came to rest on another answer";
    }
    // After faults that the scenario injected, a back-off that doubles is waited out.
    const [before = 0, lastFault = before] = activity.faultsMet.slice(-2);
    const allowed = Math.max(silence, (2 * (lastFault - before)) / 1000 + FINAL_SECONDS);
    // A CLI that runs in silence may only be short of CPU.
    const starved = watch.isUnderWay() ? Math.max(1, watch.slowdown() / run.patience) : 1;
    // A silence that an earlier wait has sat out is not sat out again.
    const isSatOut = activity.last.silence > activity.last.progress && description.silenceSeconds === undefined;
    const isSilent = secondsSince(activity.last.progress) > (isSatOut ? final : allowed) * starved;
    if (!isSilent && secondsSince(lastFault) <= limit) continue;
    // One build may take as long as the scenario's own deadline allows. One after another is no progress.
    if (activity.buildsSince(start) > 1 || !activity.isBuilding()) {
      if (isSilent && description.silenceSeconds === undefined) activity.last.silence = Date.now();
      return isSilent ? `nothing new happened for ${Math.round(allowed)}s` : `it was not reached within ${limit}s`;
    }
    since = Date.now();
  }
}

/** Runs work that may not heed the signal itself. */
export function unlessAborted<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
    Promise.resolve(work()).then(resolve, reject);
  });
}

export function explain({ record, startedAt }: Session, description: Wait, why: string): Failure {
  const { wanted, step = wanted, owner } = description;
  const seen = description.seen();
  const rows = {
    Wanted: wanted,
    "Last seen": seen,
    "Gave up": why,
    History: recent(record.entries.flatMap(linesOf), startedAt),
  };
  const table = Object.entries(rows).map(
    ([label, text]) => `  ${label.padEnd(12)}${indent(text, " ".repeat(14)).trimStart()}`,
  );
  const reason = `${description.headline()}\n\n${table.join("\n")}`;
  return new Failure(reason, { owner, step, wanted, seen, cause: description.cause?.(), quote: description.quote?.() });
}

/** The last changes and problems, with repeats counted instead of listed. */
function recent(entries: Line[], start: number): string {
  const at = (time: number): string => `+${((time - start) / 1000).toFixed(1)}s`;
  const times = new Map<string, number[]>();
  for (const { source, summary, problem, time } of entries) {
    if (problem || ["condition", "cli", "step"].includes(source))
      times.set(summary, [...(times.get(summary) ?? []), time]);
  }
  const lines = [...times].map(([summary, all]) => {
    const repeats = all.length > 1 ? ` (${all.length} times, last at ${at(all.at(-1) ?? 0)})` : "";
    return `${at(all[0] ?? 0).padEnd(7)} ${summary.split("\n")[0]}${repeats}`;
  });
  return lines.slice(-HISTORY_LINES).join("\n") || "nothing";
}
