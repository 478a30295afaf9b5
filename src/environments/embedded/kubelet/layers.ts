import { appendFileSync, existsSync, linkSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Parser, type ReadEntry } from "tar";
import type { RunConfig } from "../../../oci/model.ts";
import { kubeletLacks } from "./refusals.ts";

/** One layer, unpacked. Whiteouts are still files in it. */
export interface Layer {
  dir: string;
  /** Whether all its links lead to its own files, so that a part of it can be used where it lies. */
  selfContained: boolean;
}

export interface Image {
  /** `host/repository@digest`. */
  id: string;
  config: RunConfig;
  layers: Layer[];
  /** It holds only some of the real image's programs. */
  isStandIn?: boolean;
  /** As in `ProgramImage`. */
  envIn?: ((namespace: string) => Record<string, string>) | undefined;
}

const MAX_UNPACKED_BYTES = 1024 ** 3;
const ENTRIES_PER_TURN = 200;
const LARGE_FILE_BYTES = 1024 ** 2;

type Archive = Iterable<Buffer> | AsyncIterable<Buffer>;

/**
 * Unpacks a tar archive, gzipped or not, as if `dir` were `/`. Nothing can land outside it: `..` stops at the top,
 * and links are made only after every file and directory, with relative targets that stay inside.
 */
export async function unpackLayer(archive: Archive, dir: string): Promise<Layer> {
  const made = new Set<string>();
  const makeDir = (path: string): void => {
    if (!made.has(path)) mkdirSync(path, { recursive: true });
    made.add(path);
  };
  makeDir(dir);

  const links = new Map<string, string>();
  let bytes = 0;
  let count = 0;
  await eachEntry(archive, async (entry) => {
    // The calls block, in batches: on a busy machine, a trip to the thread pool for each of thousands of files takes minutes.
    if (++count % ENTRIES_PER_TURN === 0) await nextTurn();
    const path = posix.resolve("/", entry.path);
    const file = join(dir, path);
    bytes += entry.size;
    if (bytes > MAX_UNPACKED_BYTES) throw kubeletLacks("a layer that unpacks to more than 1 GiB");
    if (entry.type === "Directory" || path === "/") return makeDir(file);
    makeDir(dirname(file));
    links.delete(path);
    if (entry.type === "SymbolicLink") links.set(path, posix.resolve(posix.dirname(path), entry.linkpath ?? ""));
    else if (entry.type === "Link") linkSync(join(dir, posix.resolve("/", entry.linkpath ?? "")), file);
    else if (entry.type.endsWith("File")) await writeEntry(entry, file);
  });

  for (const [path, target] of links) {
    // Without `recursive` this refuses a directory, so no link comes to stand above another entry.
    rmSync(join(dir, path), { force: true });
    symlinkSync(posix.relative(posix.dirname(path), target) || ".", join(dir, path));
  }
  return { dir, selfContained: [...links.keys()].every((path) => existsSync(join(dir, path))) };
}

async function writeEntry(entry: ReadEntry, file: string): Promise<void> {
  const mode = ((entry.mode ?? 0) & 0o755) | 0o600;
  if (entry.size < LARGE_FILE_BYTES) return writeFileSync(file, await entry.concat(), { mode });
  writeFileSync(file, "", { mode });
  for await (const chunk of entry) appendFileSync(file, chunk);
}

async function eachEntry(archive: Archive, visit: (entry: ReadEntry) => Promise<void>): Promise<void> {
  let work = Promise.resolve();
  let failure: unknown;
  const fail = (error: unknown): void => {
    failure ??= error;
  };
  const parser = new Parser({
    onReadEntry: (entry) => {
      work = work
        .then(() => (failure ? undefined : visit(entry)))
        .catch(fail)
        .then(() => void entry.resume());
    },
    // An archive with no entries is a valid layer, which the parser calls unrecognized.
    onwarn: (code, message) => /^Unrecognized/.test(message) || fail(new Error(`${code}: ${message}`)),
  });
  const ended = new Promise<void>((resolve) => {
    parser.on("end", resolve).on("abort", () => resolve());
    parser.on("error", (error) => resolve(fail(error)));
  });
  // The writes block, so they keep up with the reading.
  for await (const chunk of archive) parser.write(chunk);
  parser.end();
  await ended;
  if (!failure) await work;
  if (failure) throw failure;
}
