import { createWriteStream } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { basename, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { extract } from "tar";
import type { Env } from "../../process/group.ts";
import { decodeText } from "../../util/decode.ts";
import { UsageError } from "../../util/errors.ts";
import { hashFile } from "./cache.ts";
import type { Release } from "./catalogue.ts";
import { type DownloadOptions, receive } from "./receive.ts";

export type { DownloadOptions };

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
  const expected = await publishedSum(release, options);

  const address = mirrored(release.url, options.env);
  await receive(address, PROGRAM_LIMIT, options, (body) => pipeline(body, createWriteStream(file)));
  const actual = await hashFile(file, "sha512" in checksum ? "sha512" : "sha256");
  if (actual !== expected) {
    throw new Error(`${address} has the checksum ${actual}, but ${expected} was published`);
  }
  if (release.archive) await unpack(file, programs, dir);
  return dir;
}

async function publishedSum({ url, checksum }: Release, options: DownloadOptions): Promise<string> {
  if ("url" in checksum) return sumFor(basename(url), await downloadText(checksum.url, options));
  return "sha512" in checksum ? checksum.sha512 : checksum.sha256;
}

export async function downloadText(url: string, options: DownloadOptions): Promise<string> {
  return decodeText(await receive(mirrored(url, options.env), TEXT_LIMIT, options, buffer));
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
