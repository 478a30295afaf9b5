import { devNull } from "node:os";
import { resolve } from "node:path";
import which from "which";
import type { Env } from "../../process/group.ts";

/** The first program of that name on this PATH, or the file itself if the name has a slash and may be run. */
export function findOnPath(name: string, { PATH }: Env): string | undefined {
  // Given no PATH, it would search this process's own, or the working directory.
  const found = which.sync(name, { path: PATH || devNull, nothrow: true });
  return found ? resolve(found) : undefined;
}
