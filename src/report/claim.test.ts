import { spawnSync } from "node:child_process";
import { cp, mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { UsageError } from "../util/errors.ts";
import { packagePath } from "../util/package-root.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { claimReportDir } from "./claim.ts";

const RELEASED = packagePath("fixtures/reports-v1/shard-1");
const RECORD = '{"format":"func-conformance record","schemaVersion":1}\n';
const listing = async (dir: string) => (await readdir(dir, { recursive: true })).sort();

async function dirWith(files: Record<string, string>, reports: string[] = []) {
  const dir = await scratchDir();
  for (const report of reports) await cp(RELEASED, join(dir, report), { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(dir, name)), { recursive: true });
    await writeFile(join(dir, name), text);
  }
  return dir;
}

async function claimAndRelease(...args: Parameters<typeof claimReportDir>) {
  await using _claim = await claimReportDir(...args);
}

test("earlier outputs go, and other files and nested runs stay", async () => {
  const files = {
    "matrix.json": '{\n  "schemaVersion": 1,\n  "cells": []}',
    "cells/a_b/records/x.jsonl": RECORD,
    "records/x.jsonl": RECORD,
    "records/notes.txt": "mine",
    "matrix.md": "mine",
  };
  const dir = await dirWith(files, [".", "cells/a_b", "whole"]);
  await claimAndRelease(dir);
  expect((await listing(dir)).filter((path) => !path.startsWith("whole/"))).toEqual([
    "matrix.md",
    "records",
    "records/notes.txt",
    "whole",
  ]);
  expect(await listing(join(dir, "whole"))).toEqual(await listing(RELEASED));
});

test.each([
  ["junit.xml", "report"],
  ["report.json", "report"],
  ["records", "report"],
  ["records/a.jsonl", "report"],
  ["matrix.json", "matrix"],
  ["cells/a_b/junit.xml", "matrix"],
  ["mutants.json", "mutants"],
] as const)("somebody else's %s is not replaced by a %s", async (name, writes) => {
  const dir = await dirWith({ [name]: '{"schemaVersion": 1}' });
  const before = await listing(dir);
  await expect(claimReportDir(dir, { writes })).rejects.toThrow(`${join(dir, name)} was not written by`);
  expect(await listing(dir)).toEqual(before);
});

test("a live run's directory is refused, and a killed one's is taken over", async () => {
  const { pid } = spawnSync("true");
  const dir = await dirWith({ [`.func-conformance-claim.${pid}.${Date.now()}.${hostname()}`]: "" });
  {
    await using _claim = await claimReportDir(dir);
    await cp(RELEASED, dir, { recursive: true });
    const second = claimReportDir(dir);
    await expect(second).rejects.toThrow(UsageError);
    await expect(second).rejects.toThrow(`another run is writing to ${dir}: process ${process.pid}`);
  }
  expect(await listing(dir)).toEqual(await listing(RELEASED));
});

test("a report that the command reads stays, by whatever path it is named", async () => {
  const dir = await dirWith({ "records/x.jsonl": RECORD }, [".", "cells/a_b"]);
  const link = join(await scratchDir(), "link");
  await symlink(dir, link);
  const before = await listing(dir);
  await claimAndRelease(dir, { reads: [link, join(dir, "cells/a_b")] });
  expect(await listing(dir)).toEqual(before);
});

test("a directory that was made for nothing is removed again", async () => {
  const dir = await scratchDir();
  await claimAndRelease(join(dir, "new"));
  expect(await listing(dir)).toEqual([]);
});
