import pWaitFor from "p-wait-for";

/** Asks until the answer is yes, for things that offer no watch. Resolves with false once the time is up. */
export function poll(ask: () => Promise<boolean>, limitMs: number, signal: AbortSignal): Promise<boolean> {
  const deadline = Date.now() + limitMs;
  // With its own `timeout` or `signal` the library leaves a listener for each pause, and Node 20 warns of the eleventh.
  return pWaitFor(
    async () => {
      signal.throwIfAborted();
      const yes = await ask();
      return (yes || Date.now() > deadline) && pWaitFor.resolveWith(yes);
    },
    { interval: 40 },
  );
}
