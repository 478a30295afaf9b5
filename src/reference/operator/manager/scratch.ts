import { mkdir, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf } from "../../../util/errors.ts";
import { temporaryDirectory } from "../../temporary.ts";
import { OPERATOR } from "../names.ts";

export interface Scratch extends AsyncDisposable {
  path: string;
}

/** One directory for this process's clones and auth files. Those that a killed operator left are removed first. */
export async function createScratch(): Promise<Scratch> {
  const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true });
  await mkdir(tmpdir(), { recursive: true });
  for (const entry of await readdir(tmpdir())) {
    const pid = Number(new RegExp(`^${OPERATOR}-(\\d+)-\\w{6}$`).exec(entry)?.[1]);
    // In a container, each start has the same process id. Another user's directory cannot be removed, and stays.
    if (pid === process.pid || (pid > 0 && !isAlive(pid))) await remove(join(tmpdir(), entry)).catch(() => {});
  }
  return temporaryDirectory(`${OPERATOR}-${process.pid}-`);
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}
