import { type StatsFs, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../util/errors.ts";

export interface DiskWatch extends Disposable {
  /** Looks now, and also tries a write, because a quota does not show in the free space. */
  check(): void;
}

const MIB = 1024 * 1024;
// A program that runs out of room often removes its files at once, so a disk counts as full a little before it is.
const RESERVE = { bytes: 32 * MIB, files: 500 };
const INTERVAL_MS = 100;

/** Reports when the directory can take no more. Any subject would fail then, through no fault of its own. */
export function watchDisk(dir: string, onFull: (message: string) => void): DiskWatch {
  const look = (tryWrite: boolean): void => {
    try {
      const left = shortage(statfsSync(dir));
      if (left) onFull(`the disk that holds ${dir} is full: ${left}. Make room, or set TMPDIR to another disk`);
      else if (tryWrite) writeFileSync(join(dir, "probe"), "probe");
    } catch (error) {
      onFull(`cannot write to ${dir}: ${messageOf(error)}`);
    }
  };
  const timer = setInterval(look, INTERVAL_MS, false).unref();
  return { check: () => look(true), [Symbol.dispose]: () => clearInterval(timer) };
}

/** What is left, if that is too little. A file system that keeps no count gives a total of zero. */
export function shortage({ bsize, blocks, bavail, files, ffree }: Omit<StatsFs, "type" | "bfree">): string | undefined {
  if (blocks > 0 && bavail * bsize < RESERVE.bytes) return `${Math.floor((bavail * bsize) / MIB)} MiB are left`;
  if (files > 0 && ffree < RESERVE.files) return `${ffree} inodes are left`;
  return undefined;
}
