import { link, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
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

export const DIR_PREFIX = "func-conformance-";

const recordsDir = (cacheDir: string): string => join(cacheDir, "environments");
const fileOf = (cacheDir: string, name: string): string => join(recordsDir(cacheDir), `${name}.json`);

/** Takes the name for this host. Of two hosts that try at once, one fails. */
export async function claim(cacheDir: string, record: HostRecord): Promise<AsyncDisposable> {
  const file = fileOf(cacheDir, record.name);
  const draft = `${file}.${process.pid}`;
  await mkdir(recordsDir(cacheDir), { recursive: true, mode: 0o700 });
  try {
    await writeFile(draft, JSON.stringify(record), { mode: 0o600 });
    await link(draft, file);
  } catch (error) {
    throw codeOf(error) === "EEXIST" ? new UsageError(`an environment named "${record.name}" is already up`) : error;
  } finally {
    await rm(draft, { force: true });
  }
  return { [Symbol.asyncDispose]: () => rm(file, { force: true }) };
}

/** The environments that are up. What a killed host left is removed on the way. */
export async function runningEnvironments(cacheDir: string): Promise<HostRecord[]> {
  const files = await readdir(recordsDir(cacheDir)).catch(() => []);
  const records = await Promise.all(
    files.filter((file) => file.endsWith(".json")).map((file) => verify(join(recordsDir(cacheDir), file))),
  );
  return records.filter((record) => record !== undefined);
}

async function verify(file: string): Promise<HostRecord | undefined> {
  let record: HostRecord | undefined;
  try {
    record = JSON.parse(await readFile(file, "utf8")) as HostRecord;
    using _alive = await HostClient.connect(record);
    return record;
  } catch {
    // Only the host that wrote the record knows its token, so no answer means that this host is gone.
    if (basename(record?.dir ?? "").startsWith(DIR_PREFIX))
      await rm(record?.dir ?? "", { recursive: true, force: true });
    await rm(file, { force: true });
    return undefined;
  }
}
