import { readCpu } from "../scenario/slowdown.ts";

const INTERVAL_MS = 250;

/** Calls back after each quarter of a second in which half a core or more was idle. */
export function whileIdle(callback: () => void): Disposable {
  let before = readCpu(true);
  const timer = setInterval(() => {
    const now = readCpu(true);
    if ((now.idleMs ?? 0) - (before.idleMs ?? 0) >= (now.time - before.time) / 2) callback();
    before = now;
  }, INTERVAL_MS).unref();
  return { [Symbol.dispose]: () => clearInterval(timer) };
}
