import { readFileSync } from "node:fs";
import { hostname, uptime } from "node:os";
import { codeOf } from "../util/errors.ts";

/** The process that made some files, noted so that a later one can tell whether they were abandoned. */
export interface Owner {
  machine: string;
  pid: number;
  startedAt: number;
}

export function thisOwner(): Owner {
  return { machine: hostname(), pid: process.pid, startedAt: Date.now() };
}

/** True only if it has surely ended. One that is silent may be busy, or in another container that shares the files. */
export function hasEnded({ machine, pid, startedAt }: Owner): boolean {
  if (machine !== hostname()) return false;
  const bootedAt = Date.now() - uptime() * 1000;
  try {
    process.kill(pid, 0);
    // Process ids start again at a boot. The margin is for a clock that was set since.
    return startedAt < bootedAt - 3_600_000 || isZombie(pid);
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** In a container, nothing may ever reap an orphan. Without /proc this throws, and the process counts as alive. */
function isZombie(pid: number): boolean {
  return /\) Z [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
}
