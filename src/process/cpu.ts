import { availableParallelism, cpus, loadavg } from "node:os";

/** Load alone stretches a wait no further, so that it ends within a scenario's deadline. */
const MAX_CROWDING = 8;
const IDLE_INTERVAL_MS = 250;

export interface CpuReading {
  time: number;
  /** All cores' idle time together. Absent where it says nothing about the subjects. */
  idleMs: number | undefined;
  /** How many processes want each core. */
  crowding: number;
}

/** `isLocal` says whether the subjects run on this machine. */
export function readCpu(isLocal: boolean): CpuReading {
  const cores = cpus();
  // Cores that the run may not use can be idle while it starves.
  const telling = isLocal && cores.length === availableParallelism();
  return {
    time: Date.now(),
    idleMs: telling ? cores.reduce((sum, { times }) => sum + times.idle, 0) : undefined,
    crowding: (loadavg()[0] ?? 0) / (cores.length || availableParallelism()),
  };
}

/**
 * How many times slower than usual a subject may have been between two readings. While a core is idle, nobody waits for
 * one. For the rest of the time it is as slow as the patience or the load says, whichever is more.
 */
export function slowdown(before: CpuReading, after: CpuReading, patience: number): number {
  const elapsed = after.time - before.time;
  const idle = before.idleMs === undefined || after.idleMs === undefined ? 0 : after.idleMs - before.idleMs;
  const spare = elapsed > 0 ? Math.min(1, Math.max(0, idle / elapsed)) : 1;
  const starved = Math.max(1, patience, Math.min(after.crowding, MAX_CROWDING));
  return 1 / (spare + (1 - spare) / starved);
}

/** Calls back after each quarter of a second in which half a core or more was idle. */
export function whileIdle(callback: () => void): Disposable {
  let before = readCpu(true);
  const timer = setInterval(() => {
    const now = readCpu(true);
    if ((now.idleMs ?? 0) - (before.idleMs ?? 0) >= (now.time - before.time) / 2) callback();
    before = now;
  }, IDLE_INTERVAL_MS).unref();
  return { [Symbol.dispose]: () => clearInterval(timer) };
}
