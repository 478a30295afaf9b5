import { setMaxListeners } from "node:events";

/** Runs a step with a signal that also aborts after a time. `what` says what had not happened by then. */
export async function withDeadline<T>(
  seconds: number,
  what: () => string,
  signal: AbortSignal,
  step: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error(`gave up after ${seconds}s: ${what()}`)), seconds * 1000);
  const either = shared(signal, deadline.signal);
  try {
    return await step(either);
  } catch (error) {
    // Timers and sockets report an abort without its reason.
    throw either.aborted && error instanceof Error && error.name === "AbortError" ? either.reason : error;
  } finally {
    clearTimeout(timer);
  }
}

type Results<Steps> = {
  [Index in keyof Steps]: Steps[Index] extends (signal: AbortSignal) => Promise<infer T> ? T : never;
};

/** Runs steps at the same time. The first failure aborts the others, and is thrown once all have ended. */
export async function sideBySide<const Steps extends readonly ((signal: AbortSignal) => Promise<unknown>)[]>(
  signal: AbortSignal,
  steps: Steps,
): Promise<Results<Steps>> {
  const failed = new AbortController();
  const either = shared(signal, failed.signal);
  const results = await Promise.all(steps.map((step) => step(either).catch((error) => failed.abort(error))));
  // A step may have more to say about an abort than its reason does.
  const { aborted, reason } = failed.signal;
  if (aborted) throw reason?.name === "AbortError" && signal.aborted ? signal.reason : reason;
  signal.throwIfAborted();
  return results as Results<Steps>;
}

// Dozens of watches may listen to one of these, which Node would take for a leak.
function shared(...signals: AbortSignal[]): AbortSignal {
  const any = AbortSignal.any(signals);
  setMaxListeners(1_000, any);
  return any;
}
