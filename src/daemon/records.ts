import { existsSync } from "node:fs";
import { link, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { EnvironmentKind } from "../environments/environment.ts";
import { unwritableCache } from "../environments/tools/index.ts";
import { hasEnded, type Owner, thisOwner } from "../process/owner.ts";
import { codeOf, UsageError } from "../util/errors.ts";
import { removeTree } from "../util/remove.ts";
import { DaemonClient } from "./client.ts";
import type { DaemonAddress } from "./protocol.ts";

/** How other commands find a running environment, and what to remove if its daemon was killed. */
export interface DaemonRecord extends DaemonAddress {
  name: string;
  kind: EnvironmentKind;
  keep: boolean;
  dir: string;
}

type StoredRecord = DaemonRecord & Owner;

export const DIR_PREFIX = "func-conformance-";

const recordsDir = (cacheDir: string): string => join(cacheDir, "environments");
const fileOf = (cacheDir: string, name: string): string => join(recordsDir(cacheDir), `${name}.json`);

/** Takes the name for this daemon. Of two daemons that try at once, one fails. */
export async function claim(cacheDir: string, record: DaemonRecord): Promise<AsyncDisposable> {
  const file = fileOf(cacheDir, record.name);
  const stored = JSON.stringify({ ...record, ...thisOwner() });
  const draft = `${file}.${process.pid}`;
  try {
    await mkdir(recordsDir(cacheDir), { recursive: true, mode: 0o700 });
    await writeFile(draft, stored, { mode: 0o600 });
    await link(draft, file);
  } catch (error) {
    throw codeOf(error) === "EEXIST" && existsSync(file)
      ? new UsageError(`an environment named "${record.name}" is already up, says ${file}`)
      : unwritableCache(cacheDir, error);
  } finally {
    if (existsSync(draft)) await rm(draft);
  }
  return {
    [Symbol.asyncDispose]: async () => {
      // If the cache was emptied meanwhile, another daemon may have the name by now.
      const current = parse(await readFile(file, "utf8").catch(() => ""));
      if (!current || current.socket === record.socket) await rm(file, { force: true });
    },
  };
}

/** The environments that are kept up. What a killed daemon left is removed on the way. */
export async function keptEnvironments(cacheDir: string): Promise<DaemonRecord[]> {
  const files = await readdir(recordsDir(cacheDir)).catch(() => []);
  const records = await Promise.all(
    files.filter((file) => file.endsWith(".json")).map((file) => verify(join(recordsDir(cacheDir), file))),
  );
  return records.filter((record) => record !== undefined);
}

export async function removeDirectories({ dir, socket }: { dir: string; socket?: string }): Promise<void> {
  for (const own of new Set([dir, socket === undefined ? dir : dirname(socket)])) {
    if (basename(own).startsWith(DIR_PREFIX)) await removeTree(own);
  }
}

async function verify(file: string): Promise<DaemonRecord | undefined> {
  try {
    const record = parse(await readFile(file, "utf8"));
    const ended = !record || hasEnded(record);
    // The socket has the last word: a container that shares this machine's name and files has process ids of its own.
    if (record && (record.keep || ended) && (await answers(record.socket))) {
      return record.keep ? record : undefined;
    }
    // A record appears whole, so one that makes no sense was damaged since. It would hold its name for ever.
    if (ended) {
      if (record) await removeDirectories(record);
      await rm(file, { force: true });
    }
    return undefined;
  } catch {
    // Another run's trouble is not this one's. What could not be removed is tried again by the next command.
    return undefined;
  }
}

async function answers(socket: string): Promise<boolean> {
  using client = await DaemonClient.connect({ socket }).catch(() => undefined);
  return client !== undefined;
}

function parse(text: string): StoredRecord | undefined {
  try {
    const record = JSON.parse(text);
    const texts = [record.name, record.kind, record.dir, record.socket, record.machine];
    const numbers = [record.pid, record.startedAt];
    return texts.every((value) => typeof value === "string") && numbers.every(Number.isInteger) ? record : undefined;
  } catch {
    return undefined;
  }
}
