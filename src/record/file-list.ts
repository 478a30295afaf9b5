// What a directory or an image's layer holds.

import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { createReadStream, lstatSync, readFileSync } from "node:fs";
import { readdir, readlink } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { Parser } from "tar/parse";
import type { Layer } from "../oci/model.ts";
import { withoutZstd } from "../oci/zstd.ts";
import { codeOf } from "../util/errors.ts";
import type { FileFacts, FileList } from "./entries.ts";
import { CredentialScan, type Credentials } from "./redact.ts";

const DIGEST_LENGTH = 12;
/** In bytes. A small file may hold a name that the harness made, and only its text can be given stable names. */
const LONGEST_SHOWN = { funcYaml: 64 * 1024, other: 2 * 1024 };
/** In bytes. For thousands of small files, trips to the thread pool take far longer than the reading. */
const READ_AT_ONCE = 1024 ** 2;
/** Nobody reads what a package manager has installed. */
const INSTALLED = /(?:^|\/)(?:node_modules|site-packages|lib|pkg\/mod|\.cache|\.npm)\//;

export interface ListOptions {
  /** What to search each file for. func.yaml is always searched. */
  credentials: Credentials;
  searchAll?: boolean | undefined;
  /** Names that are others in each run. */
  madeAnew?: string[] | undefined;
  /** Paths that are not listed, nor entered. */
  leaveOut?: string[] | undefined;
  /** Files that were last written before this time are not listed. */
  since?: number | undefined;
}

/** A compiler or an installer writes down where it worked. The digest of such a file would be new in every run. */
class Digest {
  readonly #hash = createHash("sha256");
  readonly #madeAnew: string[];
  readonly #longest: number;
  #tail: Buffer = Buffer.alloc(0);
  #holdsOne = false;

  constructor(madeAnew: string[] = []) {
    this.#madeAnew = madeAnew;
    this.#longest = Math.max(1, ...madeAnew.map((name) => Buffer.byteLength(name)));
  }

  add(chunk: Buffer): void {
    if (this.#holdsOne) return;
    this.#hash.update(chunk);
    const seam = Buffer.concat([this.#tail, chunk.subarray(0, this.#longest)]);
    this.#holdsOne = this.#madeAnew.some((name) => seam.includes(name) || chunk.includes(name));
    this.#tail = (chunk.length > this.#longest ? chunk : seam).subarray(-this.#longest);
  }

  end(): string | undefined {
    return this.#holdsOne ? undefined : this.#hash.digest("hex").slice(0, DIGEST_LENGTH);
  }
}

const modeOf = (mode: number): string => (mode & 0o7777).toString(8);

const isFuncYaml = (path: string): boolean => basename(path) === "func.yaml";

function isShown(path: string, size: number): boolean {
  return !INSTALLED.test(path) && size <= LONGEST_SHOWN[isFuncYaml(path) ? "funcYaml" : "other"];
}

/** A key or a certificate may be anybody's, in PEM or in base64 of that, so not even its digest is kept. */
function contentOf(path: string, content: Buffer, credentials: Credentials): Pick<FileFacts, "text" | "digest"> {
  const text = content.toString();
  if (isFuncYaml(path)) return { text };
  if (!isUtf8(content) || text.includes("\0")) return {};
  if (/-----BEGIN|LS0tLS1CRUdJT/.test(text)) return { digest: undefined };
  return credentials.isIn(text) ? { text: credentials.redact(text), digest: undefined } : { text };
}

export async function listDirectory(root: string, options: ListOptions): Promise<FileList> {
  const { credentials, searchAll, madeAnew, leaveOut = [], since = 0 } = options;
  const files: FileList = {};
  const visit = async (path: string): Promise<void> => {
    const full = join(root, path);
    const stats = lstatSync(full);
    const mode = modeOf(stats.mode);
    if (stats.isDirectory()) {
      if (path) files[`${path}/`] = { mode };
      // Git's own files differ in every clone. Only its settings can hold a login.
      const children = basename(path) === ".git" ? ["config"] : (await readdir(full)).sort();
      for (const child of children.map((name) => join(path, name))) {
        if (!leaveOut.includes(child)) await visit(child).catch(unlessGone);
      }
    } else if (stats.isSymbolicLink()) {
      files[path] = { mode, target: await readlink(full) };
    } else if (stats.isFile() && stats.ctimeMs >= since) {
      const whole = stats.size <= READ_AT_ONCE && readFileSync(full);
      const chunks = whole ? [whole] : createReadStream(full);
      const facts = await readFacts(chunks, searchAll || isFuncYaml(path) ? credentials : undefined, madeAnew);
      const shown = whole && isShown(path, whole.length) && contentOf(path, whole, credentials);
      files[path] = { mode, ...facts, ...shown };
    }
  };
  await visit("").catch(unlessGone);
  return files;
}

/** A subject that still runs may remove its files at any time, and a scenario may have made one unreadable. */
function unlessGone(error: unknown): void {
  if (!["ENOENT", "ENOTDIR", "EACCES"].includes(codeOf(error) ?? "")) throw error;
}

async function readFacts(
  chunks: Iterable<Buffer> | AsyncIterable<Buffer>,
  credentials: Credentials | undefined,
  madeAnew: string[] | undefined,
): Promise<Omit<FileFacts, "mode">> {
  const digest = new Digest(madeAnew);
  const scan = credentials && new CredentialScan(credentials);
  for await (const chunk of chunks) {
    digest.add(chunk);
    scan?.add(chunk);
  }
  const held = scan?.names() ?? [];
  return { digest: digest.end(), credentials: held.length > 0 ? held : undefined };
}

/** The layer is not compressed as its media type says. */
export class CorruptLayer extends Error {}

/** Reads a layer as a stream, so that it may have any size. All of its bytes are searched, whether it is a tar or not. */
export async function listLayer(
  layer: Layer,
  { credentials, madeAnew }: Pick<ListOptions, "credentials" | "madeAnew">,
  signal: AbortSignal,
): Promise<{ files: FileList; credentials: string[] }> {
  const files: FileList = {};
  const scan = new CredentialScan(credentials);
  const parser = new Parser({
    onReadEntry: (entry): void => {
      const content = new Digest(madeAnew);
      const { type, mode = 0, linkpath } = entry;
      const path = entry.path.replace(/^\.?\/+/, "").replace(/\/*$/, type === "Directory" ? "/" : "");
      const chunks: Buffer[] | undefined = type === "File" && isShown(path, entry.size) ? [] : undefined;
      entry.on("data", (chunk) => {
        content.add(chunk);
        chunks?.push(chunk);
      });
      entry.on("end", () => {
        const digest = type === "File" ? content.end() : undefined;
        const shown = chunks && contentOf(path, Buffer.concat(chunks), credentials);
        files[path] = { mode: modeOf(mode), digest, target: linkpath || undefined, ...shown };
      });
    },
  }).on("error", () => {});
  const consume = async (chunks: AsyncIterable<Buffer>): Promise<void> => {
    for await (const chunk of chunks) {
      scan.add(chunk);
      parser.write(chunk);
    }
  };
  try {
    const source = await withoutZstd(layer);
    if (/gzip$/.test(layer.mediaType))
      await pipeline(source, createGunzip({ chunkSize: 1 << 18 }), consume, { signal });
    else await pipeline(source, consume, { signal });
  } catch (error) {
    // zlib's codes start with Z_, and fzstd's are numbers.
    const isCorrupt = error instanceof Error && "code" in error && /^(Z_|\d$)/.test(String(error.code));
    throw isCorrupt ? new CorruptLayer(error.message) : error;
  }
  parser.end();
  return { files, credentials: scan.names() };
}
