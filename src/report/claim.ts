// One run at a time has a report directory, and nothing in it passes for that run's output unless it is.

import { readdirSync, writeFileSync } from "node:fs";
import { lstat, mkdir, open, readdir, rm, rmdir } from "node:fs/promises";
import { dirname, join, resolve, sep } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { hasEnded, type Owner, thisOwner } from "../process/owner.ts";
import { codeOf, isDiskFull, messageOf, UsageError } from "../util/errors.ts";

/** What a command writes. */
type Output = "report" | "review" | "explore" | "matrix" | "upgrade" | "mutants";

const PAGE = /^<!doctype html>.*· func-conformance<\/title>/s;
const json = (secondKey: string): RegExp => new RegExp(`^\\s*\\{\\s*"schemaVersion":\\s*\\d+,\\s*"${secondKey}":`);

/** How each of our files starts, in every release. The verdict comes first, so that it is the first to go. */
const FILES: Record<Output, Record<string, RegExp>> = {
  report: {
    "report.json": json("verdict"),
    "junit.xml": /<testsuites name="func-conformance"/,
    "report.html": PAGE,
  },
  review: {
    "review.json": json("ran"),
    "review.md": /^## What does this change do\?/,
    "review.html": PAGE,
  },
  explore: {
    "explore.json": json("seed"),
    "explore.md": /^## What has nobody thought of\?/,
    "explore.html": PAGE,
  },
  matrix: {
    "matrix.json": json("cells"),
    "matrix.md": /^## Which func works with which operator\?/,
    "matrix.html": PAGE,
  },
  upgrade: { "upgrade.json": json("verdict"), "upgrade.md": /^## May I upgrade\?/, "upgrade.html": PAGE },
  mutants: { "mutants.json": json("mutants") },
};
const TIMELINES = /^\{"schemaVersion":1,"startedAt":"[^"]+","timelines":/;
export const COVERAGE_STEM = "scenario-coverage";
const COVERAGE = { ".json": /^\{"format":"func-conformance coverage"/, ".out": /^mode: set\n/ };
const RECORD = /^\{"format":"func-conformance record"/;

/** The name says whose it is, so a claim is never seen half written. */
const CLAIM = /^\.func-conformance-claim\.(\d+)\.(\d+)\.(.*)$/;
export const DRAFT_PREFIX = ".func-conformance-draft-";

interface Found {
  path: string;
  ours: boolean;
  /** The commands that would write over it. */
  outputs: Output[];
}

interface ClaimOptions {
  writes?: Output;
  /** The report directories that the command reads. What they hold is not removed. */
  reads?: string[];
}

/** Takes the directory until disposal, and removes what earlier runs wrote there. */
export async function claimReportDir(
  dir: string,
  { writes = "report", reads = [] }: ClaimOptions = {},
): Promise<AsyncDisposable> {
  await using owned = new AsyncDisposableStack();
  try {
    if (await mkdir(dir, { recursive: true })) owned.defer(() => removeIfEmpty(dir));
    const { pid, startedAt, machine } = thisOwner();
    const own = `.func-conformance-claim.${pid}.${startedAt}.${encodeURIComponent(machine)}`;
    // Each writes before it looks, so of two that start together, at least one sees the other.
    writeFileSync(join(dir, own), "", { flag: "wx" });
    owned.defer(() => rm(join(dir, own), { force: true }));
    const leftovers = leftoversIn(dir, own);

    const found = await outputsIn(dir);
    const read = new Set(await Promise.all(reads.map(identityOf)));
    // The command finds out whether what it reads is a report, however that has been saved since.
    const input = read.has(await identityOf(dir)) && join(dir, "report.json");
    // A review writes the change's report too.
    const written: Output[] = writes === "review" ? [writes, "report"] : [writes];
    const isInTheWay = ({ outputs }: Found): boolean => outputs.some((output) => written.includes(output));
    const foreign = found.find((file) => !file.ours && isInTheWay(file) && file.path !== input);
    for (const path of leftovers) await rm(path, { recursive: true, force: true });
    await removeOurs(dir, found, read);
    if (foreign) {
      throw new UsageError(
        `${foreign.path} was not written by func-conformance, and would be replaced. Move it, or give another --report-dir`,
      );
    }
  } catch (error) {
    if (error instanceof UsageError) throw error;
    const message = `cannot write reports to ${dir}: ${messageOf(error)}`;
    throw isDiskFull(error) ? new Error(message) : new UsageError(message);
  }
  return owned.move();
}

export function isRecord(text: string): boolean {
  return RECORD.test(text);
}

/** A merge in place has made records of them. */
export async function removeTimelines(dir: string): Promise<void> {
  const path = join(dir, "timelines.json");
  if (TIMELINES.test((await headOf(path)) ?? "")) await rm(path);
}

/** The claims and drafts of runs that were killed. Refuses if another run still lives. */
function leftoversIn(dir: string, own?: string): string[] {
  const names = readdirSync(dir).filter((name) => name !== own);
  for (const name of names) {
    const owner = ownerOf(name);
    if (!owner || hasEnded(owner)) continue;
    throw new UsageError(
      `another run is writing to ${dir}: process ${owner.pid} on ${owner.machine}. ` +
        `Give another --report-dir, or if that run is gone, remove ${join(dir, name)}`,
    );
  }
  return names.filter((name) => CLAIM.test(name) || name.startsWith(DRAFT_PREFIX)).map((name) => join(dir, name));
}

function ownerOf(name: string): Owner | undefined {
  const [, pid, startedAt, machine] = CLAIM.exec(name) ?? [];
  if (machine === undefined) return undefined;
  return { pid: Number(pid), startedAt: Number(startedAt), machine: decodeURIComponent(machine) };
}

/** Whatever stands under a name that one of our commands writes. */
async function outputsIn(dir: string): Promise<Found[]> {
  const found: Found[] = [];
  const look = async (path: string, start: RegExp, outputs: Output[]): Promise<void> => {
    const head = await headOf(path);
    if (head !== undefined) found.push({ path, ours: start.test(head), outputs });
  };
  const entriesOf = async (name: string, output: Output): Promise<string[]> => {
    const path = join(dir, name);
    const stats = await lstat(path).catch(unlessAbsent);
    if (stats?.isDirectory()) return (await readdir(path)).map((entry) => join(path, entry));
    if (stats) found.push({ path, ours: false, outputs: [output] });
    return [];
  };

  for (const output of Object.keys(FILES) as Output[]) {
    for (const [name, start] of Object.entries(FILES[output])) await look(join(dir, name), start, [output]);
  }
  await look(join(dir, "timelines.json"), TIMELINES, []);
  for (const name of (await readdir(dir)).filter((entry) => entry.startsWith(`${COVERAGE_STEM}.`))) {
    for (const [end, start] of Object.entries(COVERAGE)) {
      if (name.endsWith(end)) await look(join(dir, name), start, ["report"]);
    }
  }
  for (const path of await entriesOf("records", "report")) {
    if (path.endsWith(".jsonl")) await look(path, RECORD, ["report"]);
  }
  for (const cell of await entriesOf("cells", "matrix")) {
    // A cell is named CLI_OPERATOR.
    if (!cell.slice(cell.lastIndexOf(sep)).includes("_") || !(await lstat(cell)).isDirectory()) continue;
    for (const path of leftoversIn(cell)) found.push({ path, ours: true, outputs: [] });
    for (const { path, ours, outputs } of await outputsIn(cell)) {
      found.push({ path, ours, outputs: outputs.includes("report") ? ["matrix"] : [] });
    }
  }
  return found;
}

async function removeOurs(dir: string, found: Found[], read: Set<string | undefined>): Promise<void> {
  const parents = new Set<string>();
  for (const { path } of found.filter(({ ours }) => ours)) {
    const reportDir = path.endsWith(".jsonl") ? dirname(dirname(path)) : dirname(path);
    if (read.size > 0 && read.has(await identityOf(reportDir))) continue;
    await rm(path, { recursive: true, force: true });
    for (let parent = dirname(path); resolve(parent) !== resolve(dir); parent = dirname(parent)) parents.add(parent);
  }
  for (const parent of [...parents].sort().reverse()) await removeIfEmpty(parent);
}

/** The same for every path that leads to a directory. */
async function identityOf(dir: string): Promise<string | undefined> {
  const stats = await lstat(`${dir}${sep}.`, { bigint: true }).catch(() => undefined);
  return stats && `${stats.dev}:${stats.ino}`;
}

/** Empty for what is no plain file, and nothing if the path is free. */
async function headOf(path: string): Promise<string | undefined> {
  const stats = await lstat(path).catch(unlessAbsent);
  if (!stats?.isFile()) return stats && "";
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(2048));
    return buffer.toString("utf8", 0, bytesRead);
  } finally {
    await file.close();
  }
}

function unlessAbsent(error: unknown): undefined {
  if (codeOf(error) === "ENOENT") return undefined;
  throw error;
}

async function removeIfEmpty(dir: string): Promise<void> {
  await rmdir(dir).catch((error: unknown) => (codeOf(error) === "ENOTEMPTY" ? undefined : unlessAbsent(error)));
}
