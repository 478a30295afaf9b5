import { link, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { hostname, uptime } from "node:os";
import { basename, join } from "node:path";
import type { EnvironmentKind } from "../../environments/environment.ts";
import { codeOf, UsageError } from "../../process/errors.ts";
import { HostClient } from "./client.ts";
import type { HostAddress } from "./protocol.ts";

/** How other commands find a running environment, and what to remove if its host was killed. */
export interface HostRecord extends HostAddress {
  name: string;
  kind: EnvironmentKind;
  keep: boolean;
  dir: string;
}

interface StoredRecord extends HostRecord {
  machine: string;
  pid: number;
  startedAt: number;
}

export const DIR_PREFIX = "func-conformance-";

const recordsDir = (cacheDir: string): string => join(cacheDir, "environments");
const fileOf = (cacheDir: string, name: string): string => join(recordsDir(cacheDir), `${name}.json`);

/** Takes the name for this host. Of two hosts that try at once, one fails. */
export async function claim(cacheDir: string, record: HostRecord): Promise<AsyncDisposable> {
  const file = fileOf(cacheDir, record.name);
  const stored: StoredRecord = { ...record, machine: hostname(), pid: process.pid, startedAt: Date.now() };
  const draft = `${file}.${process.pid}`;
  await mkdir(recordsDir(cacheDir), { recursive: true, mode: 0o700 });
  try {
    await writeFile(draft, JSON.stringify(stored), { mode: 0o600 });
    await link(draft, file);
  } catch (error) {
    throw codeOf(error) === "EEXIST"
      ? new UsageError(`an environment named "${record.name}" is already up, says ${file}`)
      : error;
  } finally {
    await rm(draft, { force: true });
  }
  return { [Symbol.asyncDispose]: () => rm(file, { force: true }) };
}

/** The environments that are kept up. What a killed host left is removed on the way. */
export async function keptEnvironments(cacheDir: string): Promise<HostRecord[]> {
  const files = await readdir(recordsDir(cacheDir)).catch(() => []);
  const records = await Promise.all(
    files.filter((file) => file.endsWith(".json")).map((file) => verify(join(recordsDir(cacheDir), file))),
  );
  return records.filter((record) => record !== undefined);
}

async function verify(file: string): Promise<HostRecord | undefined> {
  try {
    const record: StoredRecord = JSON.parse(await readFile(file, "utf8"));
    if (hasEnded(record)) {
      if (basename(record.dir).startsWith(DIR_PREFIX)) await rm(record.dir, { recursive: true, force: true });
      await rm(file, { force: true });
      return undefined;
    }
    if (!record.keep) return undefined;
    using _alive = await HostClient.connect(record);
    return record;
  } catch {
    // Another run's trouble is not this one's. What could not be removed is tried again by the next command.
    return undefined;
  }
}

/** A host that does not answer may be busy, or in another container that shares the cache, so only this counts. */
function hasEnded({ machine, pid, startedAt }: StoredRecord): boolean {
  if (machine !== hostname()) return false;
  const bootedAt = Date.now() - uptime() * 1000;
  try {
    process.kill(pid, 0);
    // Process ids start again at a boot. The margin is for a clock that was set since.
    return startedAt < bootedAt - 3_600_000;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}
