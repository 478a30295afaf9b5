import { Failure, indent } from "../failure.ts";
import { isDebugged } from "../patience.ts";
import type { TimelineEntry } from "../results.ts";
import type { Session } from "./session.ts";

export interface WaitOptions {
  /** How long nothing at all may happen. Raise it where the subject is meant to be silent, as in a back-off. */
  silenceSeconds?: number | undefined;
}

export interface Wait extends WaitOptions {
  /** The first line of the failure. It names the cause and holds no times, since baselines compare it. */
  headline(): string;
  /** What the headline cannot say. Baselines compare it too. */
  cause?(): string | undefined;
  wanted: string;
  seen(): string;
}

const SILENCE_SECONDS = 25;
const BUSY_SECONDS = 120;
const HISTORY_LINES = 12;

/**
 * Runs a wait, and gives up when nothing has happened for a while or when much has happened for too long. A busy
 * machine makes things slow but seldom silent, so this fails a stuck subject soon without failing a slow one.
 * `giveUp` ends the wait early.
 */
export async function wait<T>(
  session: Session,
  description: Wait,
  run: (signal: AbortSignal, giveUp: (why: string) => void) => Promise<T>,
): Promise<T> {
  const { journal, run: context } = session;
  const silence = (description.silenceSeconds ?? SILENCE_SECONDS) * context.patience;
  const limit = silence + BUSY_SECONDS * context.patience;
  const started = Date.now();
  const ended = new AbortController();
  const giveUp = (why: string): void => ended.abort(explain(session, description, why));
  const timer = setInterval(() => {
    if (isDebugged()) return;
    const now = Date.now();
    if (now - Math.max(started, journal.lastProgress) > silence * 1000) giveUp(`nothing happened for ${silence}s`);
    else if (now - started > limit * 1000) giveUp(`it was not reached within ${limit}s`);
  }, 250);
  const signal = AbortSignal.any([session.signal, ended.signal]);
  try {
    return await run(signal, giveUp);
  } catch (error) {
    // The reason was made in a timer. Here the stack leads to the scenario.
    if (signal.reason instanceof Failure) Error.captureStackTrace(signal.reason);
    throw signal.aborted ? signal.reason : error;
  } finally {
    clearInterval(timer);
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

export function explain({ journal }: Session, description: Wait, why: string): Failure {
  const { wanted } = description;
  const seen = description.seen();
  const rows = {
    Wanted: wanted,
    "Last seen": seen,
    "Gave up": why,
    History: recent(journal.entries, journal.startedAt),
  };
  const table = Object.entries(rows).map(
    ([label, text]) => `  ${label.padEnd(12)}${indent(text, " ".repeat(14)).trimStart()}`,
  );
  return new Failure(reasonOf(description.headline(), description.cause?.(), table.join("\n")), { wanted, seen });
}

/** Lays a reason out so that its signature holds the headline and the cause. */
export function reasonOf(headline: string, cause: string | undefined, details: string): string {
  return `${headline}${cause ? `\nCause: ${cause}` : ""}\n\n${details}`;
}

/** The last changes and problems, with repeats counted instead of listed. */
function recent(entries: TimelineEntry[], start: number): string {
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
