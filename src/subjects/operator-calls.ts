// The calls that an operator makes of its CLI, from the files that the launcher leaves.

import { closeSync, fstatSync, openSync, readFileSync, readSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { CliCall, CliExit } from "../environments/services.ts";
import { followFile } from "../util/follow-file.ts";
import { joinedAtLines } from "../util/text.ts";

const KEPT_BYTES = 256 * 1024;
const KILLED = 137;

export interface FollowedCalls extends Disposable {
  /** Passes on all that has happened so far. */
  flush(): void;
  /** Whether a call was running at the last flush. */
  isCalling(): boolean;
}

/** Disposal ends the calls that were killed with their operator. */
export function followCalls(dir: string, onCall: (call: CliCall | CliExit) => void): FollowedCalls {
  const running = new Map<number, string[]>();
  const end = (pid: number, code: number): void => {
    const args = running.get(pid);
    if (!args || !running.delete(pid)) return;
    const [stdout, stderr] = [readEnds(join(dir, `${pid}.stdout`)), readEnds(join(dir, `${pid}.stderr`))];
    for (const part of ["args", "stdout", "stderr", "1", "2", "alive"])
      rmSync(join(dir, `${pid}.${part}`), { force: true });
    onCall({ source: "exit", time: Date.now(), by: "operatorCli", pid, args, code, stdout, stderr });
  };
  const log = followFile(join(dir, "log"), (line) => {
    const [event, id, code] = line.split(" ");
    const pid = Number(id);
    if (event === "exit") return end(pid, Number(code));
    const args = readFileSync(join(dir, `${pid}.args`), "utf8")
      .split("\0")
      .slice(1, -1);
    running.set(pid, args);
    onCall({ source: "call", time: Date.now(), by: "operatorCli", pid, args });
  });
  return {
    flush: (): void => {
      const gone = [...running.keys()].filter((pid) => !exists(pid));
      log.flush();
      // Killed with its whole process group, a launcher leaves no word.
      for (const pid of gone) end(pid, KILLED);
    },
    isCalling: () => running.size > 0,
    [Symbol.dispose]: (): void => {
      log[Symbol.dispose]();
      for (const pid of running.keys()) end(pid, KILLED);
    },
  };
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function readEnds(file: string): string {
  const descriptor = openSync(file, "a+");
  const read = (position: number, length: number): string => {
    const buffer = Buffer.alloc(length);
    return buffer.toString("utf8", 0, readSync(descriptor, buffer, 0, length, position));
  };
  const { size } = fstatSync(descriptor);
  const text =
    size <= 2 * KEPT_BYTES ? read(0, size) : joinedAtLines(read(0, KEPT_BYTES), read(size - KEPT_BYTES, KEPT_BYTES));
  closeSync(descriptor);
  return text;
}
