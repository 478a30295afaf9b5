import { createWriteStream } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { extract } from "tar";
import { UsageError } from "../../process/errors.ts";
import type { Env } from "../../process/group.ts";
import { decodeText } from "../../process/text.ts";
import { hashFile } from "./cache.ts";
import type { Release } from "./catalogue.ts";

export interface DownloadOptions {
  env: Env;
  signal?: AbortSignal | undefined;
}

const PROGRAM_LIMIT = 1024 * 1024 * 1024;
const TEXT_LIMIT = 16 * 1024 * 1024;

/** Downloads and verifies a release, and returns a new directory under `parent` that holds the named programs. */
export async function downloadRelease(
  release: Release,
  programs: string[],
  parent: string,
  options: DownloadOptions,
): Promise<string> {
  const dir = await mkdtemp(join(parent, "download-"));
  const file = join(dir, release.archive ? "archive.tar.gz" : (programs[0] ?? ""));
  const { checksum } = release;
  const expected =
    "sha512" in checksum ? checksum.sha512 : sumFor(basename(release.url), await downloadText(checksum.url, options));

  await receive(release.url, PROGRAM_LIMIT, options, (body) => pipeline(body, createWriteStream(file)));
  const actual = await hashFile(file, "sha512" in checksum ? "sha512" : "sha256");
  if (actual !== expected) {
    throw new Error(`${mirrored(release.url, options.env)} has the checksum ${actual}, but ${expected} was published`);
  }
  if (release.archive) await unpack(file, programs, dir);
  return dir;
}

export async function downloadText(url: string, options: DownloadOptions): Promise<string> {
  const chunks: Uint8Array[] = [];
  await receive(url, TEXT_LIMIT, options, async (body) => {
    for await (const chunk of body) chunks.push(chunk);
  });
  return decodeText(Buffer.concat(chunks));
}

/** A mirror serves https://HOST/PATH as MIRROR/HOST/PATH. */
export function mirrored(url: string, env: Env): string {
  const mirror = env.FUNC_CONFORMANCE_DOWNLOAD_MIRROR;
  if (!mirror) return url;
  if (!/^https?:\/\/[^@]+$/.test(mirror) || !URL.canParse(mirror)) {
    throw new UsageError("FUNC_CONFORMANCE_DOWNLOAD_MIRROR must be an http:// or https:// URL without credentials");
  }
  return `${mirror.replace(/\/+$/, "")}/${url.replace(/^https:\/\//, "")}`;
}

/** Reads the output of sha256sum, or a file that holds one bare hash. */
export function sumFor(file: string, sums: string): string {
  const lines = sums.trim().split(/\s*[\r\n]\s*/);
  for (const line of lines) {
    const [, hash, name] = /^([0-9a-f]{64})(?:\s+\*?(.+))?$/i.exec(line) ?? [];
    if (hash && (name === undefined ? lines.length === 1 : basename(name) === file)) return hash.toLowerCase();
  }
  throw new Error(`the published checksums have no SHA-256 for ${file}`);
}

async function receive(
  url: string,
  limit: number,
  { env, signal }: DownloadOptions,
  consume: (body: AsyncIterable<Uint8Array>) => Promise<void>,
): Promise<void> {
  const address = mirrored(url, env);
  async function* limited(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let size = 0;
    for await (const chunk of body) {
      size += chunk.length;
      if (size > limit) throw new Error(`it is larger than ${limit / 1024 / 1024} MiB`);
      yield chunk;
    }
  }
  try {
    const response = await fetch(address, { signal: signal ?? null });
    if (!response.ok || !response.body) {
      await response.body?.cancel();
      throw new Error(`the server answered ${response.status}`);
    }
    await consume(limited(response.body));
  } catch (cause) {
    signal?.throwIfAborted();
    throw new Error(`cannot download ${address}`, { cause });
  }
}

// Archives differ in how deep they keep their programs.
async function unpack(archive: string, programs: string[], dir: string): Promise<void> {
  const missing = new Set(programs);
  await extract({
    file: archive,
    cwd: dir,
    strict: true,
    preserveOwner: false,
    filter: (path, entry) => "type" in entry && entry.type === "File" && missing.delete(basename(path)),
    onReadEntry: (entry) => {
      entry.path = basename(entry.path);
    },
  });
  if (missing.size > 0) throw new Error(`the archive holds no ${[...missing].join(", ")}`);
}
