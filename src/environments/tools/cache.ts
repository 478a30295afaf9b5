import { createHash } from "node:crypto";
import { createReadStream, existsSync, type Stats } from "node:fs";
import { chmod, mkdir, mkdtemp, readdir, readlink, rename, rm, stat, writeFile } from "node:fs/promises";
import { homedir, hostname } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Env } from "../../process/group.ts";
import { hasEnded } from "../../process/owner.ts";

/** Where fetched tools are kept between runs. */
export function defaultCacheDir(env: Env): string {
  if (env.FUNC_CONFORMANCE_CACHE_DIR) return resolve(env.FUNC_CONFORMANCE_CACHE_DIR);
  const xdg = env.XDG_CACHE_HOME;
  return join(xdg && isAbsolute(xdg) ? xdg : join(env.HOME || homedir(), ".cache"), "func-conformance");
}

// A cached tool arrives by one rename, after an empty receipt that is named by its hash. Nothing is ever deleted or
// written in place, so readers need no lock and an interruption leaves either the old state or the new.

/** Whether the file is one that `commit` put there, unchanged. */
export async function inspect(path: string): Promise<"intact" | "absent" | "damaged"> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats) return "absent";
  if (!stats.isFile() || (stats.mode & 0o100) === 0) return "damaged";
  // Hashing 300 MB on every start would be felt, so a file that was not touched since is taken on trust.
  const untouched = stampOf(path, stats);
  if (existsSync(untouched)) return "intact";
  if (!existsSync(receiptOf(path, await hashFile(path, "sha256")))) return "damaged";
  await writeFile(untouched, "").catch(() => {}); // A read-only cache is only slower.
  return "intact";
}

/** Moves a complete file from a staging directory into the cache. */
export async function commit(staged: string, path: string): Promise<void> {
  await chmod(staged, 0o755);
  await mkdir(join(dirname(path), ".receipts"), { recursive: true });
  await writeFile(receiptOf(path, await hashFile(staged, "sha256")), "");
  await rename(staged, path);
  await writeFile(stampOf(path, await stat(path)), "");
}

/** Puts a text into the cache, as `commit` does a file. A cache that cannot be written to is only slower. */
export async function keepText(cacheDir: string, path: string, text: string): Promise<void> {
  const keep = async (): Promise<void> => {
    await using staging = await stagingDir(cacheDir);
    await writeFile(join(staging.path, "text"), text);
    await commit(join(staging.path, "text"), path);
  };
  await keep().catch(() => {});
}

const ABANDONED_MS = 6 * 3600_000;

/** A directory on the cache's own file system. Those that killed runs left behind are swept away. */
export function stagingDir(cacheDir: string): Promise<{ path: string } & AsyncDisposable> {
  return ownDir(cacheDir, "fetch");
}

/** The same for an environment, which may be up for any length of time. */
export function runningDir(cacheDir: string): Promise<{ path: string } & AsyncDisposable> {
  return ownDir(cacheDir, "run");
}

async function ownDir(cacheDir: string, use: "fetch" | "run"): Promise<{ path: string } & AsyncDisposable> {
  const parent = join(cacheDir, "staging");
  await mkdir(parent, { recursive: true }).catch((cause) => Promise.reject(unwritableCache(cacheDir, cause)));
  const remove = (dir: string): Promise<void> => rm(dir, { recursive: true, force: true });
  // A container that shares this machine's name and files has process ids of its own.
  const pidSpace = (await readlink("/proc/self/ns/pid").catch(() => "")).replace(/\D/g, "");
  for (const name of await readdir(parent)) {
    const stats = await stat(join(parent, name)).catch(() => undefined);
    if (stats && isAbandoned(name, stats, pidSpace)) await remove(join(parent, name));
  }
  const path = await mkdtemp(join(parent, `${use}-${process.pid}.${pidSpace}-${hostname()}-`)).catch((cause) =>
    Promise.reject(unwritableCache(cacheDir, cause)),
  );
  return { path, [Symbol.asyncDispose]: () => remove(path) };
}

function isAbandoned(name: string, { mtimeMs }: Stats, ownSpace: string): boolean {
  const [, pid, space = ownSpace, machine] = /^(?:fetch|run)-(\d+)(?:\.(\d*))?-(.+)-\w+$/.exec(name) ?? [];
  if (machine && space === ownSpace && hasEnded({ machine, pid: Number(pid), startedAt: mtimeMs })) return true;
  return name.startsWith("fetch-") && Date.now() - mtimeMs > ABANDONED_MS;
}

export function unwritableCache(cacheDir: string, cause: unknown): Error {
  return new Error(`cannot write to the cache ${cacheDir} (FUNC_CONFORMANCE_CACHE_DIR moves it)`, { cause });
}

export async function hashFile(path: string, algorithm: "sha256" | "sha512"): Promise<string> {
  const hash = createHash(algorithm);
  await pipeline(createReadStream(path, { highWaterMark: 1 << 20 }), hash);
  return hash.digest("hex");
}

function receiptOf(path: string, sha256: string): string {
  return join(dirname(path), ".receipts", `sha256-${sha256}`);
}

// Unlike the time of modification, ctime cannot be put back by a program that overwrites the file.
function stampOf(path: string, { size, ctimeMs }: Stats): string {
  return join(dirname(path), ".receipts", `seen-${size}-${ctimeMs}`);
}
