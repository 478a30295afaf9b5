import { randomUUID } from "node:crypto";
import { mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { hasEnded, type Owner, thisOwner } from "../../process/owner.ts";
import { codeOf, UsageError } from "../../util/errors.ts";
import { refuseLink, stateDir } from "./local-function.ts";

/**
 * Lets one deploy at a time use a function's directory, so that func.yaml records what the Service has. The lock is a
 * directory with its owner's note in it. A rename replaces only an empty one, so a dead owner's is taken over safely.
 */
export async function lockForDeploy(dir: string): Promise<AsyncDisposable> {
  const state = await stateDir(dir);
  const [lock, note] = [join(state, "deploying"), randomUUID()];
  await refuseLink(lock);
  for (const name of await readdir(lock).catch(() => [])) {
    const owner: Owner | undefined = await readFile(join(lock, name), "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
    if (!owner || owner.pid === process.pid || hasEnded(owner)) await rm(join(lock, name), { force: true });
  }

  const mine = await mkdtemp(`${lock}-`);
  try {
    await writeFile(join(mine, note), JSON.stringify(thisOwner()));
    await rename(mine, lock);
  } catch (error) {
    await rm(mine, { recursive: true });
    if (!["ENOTEMPTY", "EEXIST"].includes(codeOf(error) ?? "")) throw error;
    throw new UsageError(`another deploy of this function is running; wait for it, or remove ${lock} if there is none`);
  }
  return { [Symbol.asyncDispose]: () => rm(join(lock, note), { force: true }) };
}
