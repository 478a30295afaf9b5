import { chmod, lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "./errors.ts";

/** Removes a directory in which others' programs have worked. Some leave read-only directories, as Go's cache has. */
export async function removeTree(dir: string): Promise<void> {
  // A process that was just killed may still finish a write.
  const remove = (): Promise<void> => rm(dir, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch(async (error) => {
    if (codeOf(error) !== "EACCES") throw error;
    await unlock(dir);
    await remove();
  });
}

async function unlock(path: string): Promise<void> {
  try {
    if (!(await lstat(path)).isDirectory()) return;
    await chmod(path, 0o700);
    for (const name of await readdir(path)) await unlock(join(path, name));
  } catch (error) {
    // The removal that failed goes on in other branches.
    if (codeOf(error) !== "ENOENT") throw error;
  }
}
