import { setTimeout as delay } from "node:timers/promises";

/** Asks until the answer is yes, for things that offer no watch. Resolves with false once the time is up. */
export async function poll(ask: () => Promise<boolean>, limitMs: number, signal: AbortSignal): Promise<boolean> {
  const deadline = Date.now() + limitMs;
  for (let pause = 10; !(await ask()); pause = Math.min(pause * 2, 100)) {
    if (Date.now() > deadline) return false;
    await delay(pause, undefined, { signal }).catch(() => signal.throwIfAborted());
  }
  return true;
}
