import { createHash } from "node:crypto";
import { lstat, readdir, readFile, readlink, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { Header } from "tar/header";
import { Pax } from "tar/pax";
import { blobOf, type Layer, mediaTypes } from "./model.ts";
import { isDigest } from "./reference.ts";

export type LayerFile = string | Buffer | { content: string | Buffer; executable?: boolean } | { symlink: string };

export interface LayerOptions {
  /** The user and group that own the files. Root by default. */
  owner?: number;
  /** False for files that are mostly compressed already. The layer is still a gzip stream. */
  compress?: boolean;
}

export interface DirectoryOptions extends LayerOptions {
  /** Where the directory appears in the image, such as `/opt/app`. The root by default. */
  at?: string;
  /** Asked with paths such as `lib/a.js`. A directory that is left out is not entered. */
  include?: (path: string, isDirectory: boolean) => boolean;
}

/** A directory is `undefined`. Files are read one at a time, as they are packed. */
type Entries = Map<string, (() => LayerFile | Promise<LayerFile>) | undefined>;

const BLOCK = 512;
const LARGE_FILE_BYTES = 1024 ** 2;
const OPERATING_SYSTEM_BYTE = 9;

/** A layer of files by their paths in the image. The same files always give the same digest. */
export function layerFromFiles(files: Record<string, LayerFile>, options: LayerOptions = {}): Promise<Layer> {
  return pack(new Map(Object.entries(files).map(([path, file]) => [inImage(path), () => file])), options);
}

/** Keeps only names, contents, links and whether a file is executable. Links are not followed. */
export async function layerFromDirectory(dir: string, options: DirectoryOptions = {}): Promise<Layer> {
  const { at = "/", include = () => true } = options;
  const entries: Entries = new Map([[inImage(at), undefined]]);
  const visit = async (parent: string): Promise<void> => {
    for (const entry of await readdir(join(dir, parent), { withFileTypes: true })) {
      const path = posix.join(parent, entry.name);
      if (!include(path, entry.isDirectory())) continue;
      const [source, target] = [join(dir, path), inImage(posix.join(at, path))];
      if (entry.isSymbolicLink()) entries.set(target, async () => ({ symlink: await readlink(source) }));
      if (entry.isFile()) entries.set(target, () => readEntry(source));
      if (!entry.isDirectory()) continue;
      entries.set(target, undefined);
      await visit(path);
    }
  };
  await visit("");
  return pack(entries, options);
}

/** A layer from a ready `.tar.gz`. It is decompressed only if `indexArchive` has not left the result beside it. */
export async function layerFromArchive(file: string): Promise<Layer> {
  const bytes = await readFile(file);
  const blob = blobOf(mediaTypes.layer, bytes);
  const index = await readFile(`${file}.digests`, "utf8").catch(() => "");
  const [digest, diffId] = index.split(/\s+/);
  if (digest === blob.digest && isDigest(diffId)) return { ...blob, diffId };

  const hash = createHash("sha256");
  try {
    await pipeline(Readable.from([bytes]), createGunzip({ chunkSize: 1 << 20 }), hash);
  } catch (cause) {
    throw new Error(`${file} is not a gzip archive`, { cause });
  }
  return { ...blob, diffId: `sha256:${hash.digest("hex")}` };
}

/** Writes `FILE.digests`, which spares every later `layerFromArchive` the decompression. */
export async function indexArchive(file: string): Promise<void> {
  const { digest, diffId } = await layerFromArchive(file);
  await writeFile(`${file}.digests`, `${digest} ${diffId}\n`);
}

async function readEntry(file: string): Promise<LayerFile> {
  const [content, { mode }] = await Promise.all([readFile(file), lstat(file)]);
  return { content, executable: (mode & 0o100) !== 0 };
}

function inImage(path: string): string {
  return posix.resolve("/", path).slice(1);
}

async function pack(entries: Entries, { owner = 0, compress = true }: LayerOptions): Promise<Layer> {
  const paths = new Set<string>();
  for (const path of entries.keys()) {
    for (let part = path; part !== "" && part !== "."; part = posix.dirname(part)) paths.add(part);
  }
  const hash = createHash("sha256");
  async function* archive(): AsyncGenerator<Buffer> {
    for (const path of [...paths].sort()) {
      for (const blocks of blocksOf(path, await entries.get(path)?.(), owner)) {
        hash.update(blocks);
        yield blocks;
      }
    }
    hash.update(Buffer.alloc(2 * BLOCK));
    yield Buffer.alloc(2 * BLOCK);
  }
  const gzip = createGzip(compress ? {} : { level: 0, chunkSize: 1 << 20 });
  const chunks = await pipeline(archive, gzip, (compressed) => Readable.from(compressed).toArray());
  const bytes = Buffer.concat(chunks);
  bytes[OPERATING_SYSTEM_BYTE] = 255; // "Unknown", or Linux and macOS would disagree on the digest.
  return { ...blobOf(mediaTypes.layer, bytes), diffId: `sha256:${hash.digest("hex")}` };
}

function blocksOf(name: string, file: LayerFile | undefined, owner: number): Buffer[] {
  const entry = typeof file === "string" || Buffer.isBuffer(file) ? { content: file } : file;
  const linkpath = entry && "symlink" in entry ? entry.symlink : undefined;
  const regular = entry && "content" in entry ? entry : undefined;
  const given = regular?.content ?? "";
  const content = typeof given === "string" ? Buffer.from(given) : given;
  const path = entry ? name : `${name}/`;
  const header = new Header({
    path,
    linkpath,
    type: regular ? "File" : entry ? "SymbolicLink" : "Directory",
    mode: regular && !regular.executable ? 0o644 : 0o755,
    size: content.length,
    uid: owner,
    gid: owner,
    mtime: new Date(0),
  });
  const block = Buffer.alloc(BLOCK);
  // Long names, and names outside ASCII, go into an extended header.
  const extended = header.encode(block) ? [new Pax({ path, linkpath }).encode()] : [];
  const parts = [...extended, block, content, Buffer.alloc(-content.length & (BLOCK - 1))];
  // Each part costs a trip to the thread pool, and joining them a copy of the file.
  return content.length < LARGE_FILE_BYTES ? [Buffer.concat(parts)] : parts;
}
