import { cp, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { attempt, failed, record, recordOf, reportCommand, START } from "../../test/support/sample-run.ts";
import { UsageError } from "../util/errors.ts";
import { packagePath } from "../util/package-root.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { judge } from "../verdict/judge.ts";
import { writeReports } from "./store.ts";
import { PAGE_BUDGET } from "./timelines.ts";

const saying = (summary: string, detail?: string) => ({
  record: recordOf([{ time: START, source: "log", summary, detail }]),
});

async function contentsOf(dir: string) {
  const entries = (await readdir(dir, { recursive: true, withFileTypes: true })).filter((entry) => entry.isFile());
  const paths = entries.map(({ parentPath, name }) => join(parentPath, name)).sort();
  return Object.fromEntries(
    await Promise.all(paths.map(async (path) => [path.slice(dir.length + 1), await readFile(path, "utf8")])),
  );
}

async function written() {
  const dir = await scratchDir();
  await writeReports(
    judge(record([attempt("a", saying("one")), failed("a", "no", saying("two")), attempt("../b", saying("three"))])),
    dir,
  );
  return dir;
}

const mergeInPlace = (dir: string) => reportCommand(["merge", dir, "--report-dir", dir]);

test("each record is a file that report.json names, and a merge in place keeps all", async () => {
  const dir = await written();
  const before = await contentsOf(dir);
  const records = ["records/a.jsonl", "records/a@2.jsonl", "records/..%2Fb.jsonl"];
  expect(Object.keys(before)).toEqual(["junit.xml", ...records.toSorted(), "report.html", "report.json"]);
  expect(JSON.parse(before["report.json"]).scenarios.flatMap((s) => s.attempts.map((a) => a.record))).toEqual(records);
  expect((await mergeInPlace(dir)).code).toBe(1);
  expect(await contentsOf(dir)).toEqual(before);
});

test.each([
  ["records/a@2.jsonl", undefined, /a@2.jsonl does not exist/],
  ["records/a@2.jsonl", `${recordOf([])}{"source":`, /a@2.jsonl is not a record/],
  ["report.json", '{"schemaVersion": 2, "verdict":', /report.json is not JSON/],
  ["report.json", '{"schemaVersion": 3, "verdict": "passed"}', /schemaVersion: .*expected 2/],
  ["report.json", '{"schemaVersion": 1, "verdict": "passed"}', /is not a func-conformance report:\n.*counts/],
  ["report.json", undefined, /report.json does not exist/],
])("a merge in place that meets a damaged %s names it, and loses nothing", async (name, text, cause) => {
  const dir = await written();
  await (text === undefined ? rm(join(dir, name)) : writeFile(join(dir, name), text));
  const before = await contentsOf(dir);
  const merging = mergeInPlace(dir);
  await expect(merging).rejects.toThrow(UsageError);
  await expect(merging).rejects.toThrow(cause);
  expect(await contentsOf(dir)).toEqual(before);
});

test("the timelines of another run are refused, and stay", async () => {
  const dir = await scratchDir();
  await cp(packagePath("fixtures/reports-v1/shard-1/timelines.json"), join(dir, "timelines.json"));
  await cp(packagePath("fixtures/reports-v1/dead/report.json"), join(dir, "report.json"));
  await expect(mergeInPlace(dir)).rejects.toThrow(/timelines.json is from another run/);
  expect((await readdir(dir)).sort()).toEqual(["report.json", "timelines.json"]);
});

test("no verdict is left beside reports that could not be written", async () => {
  const dir = await scratchDir();
  await mkdir(join(dir, "report.html"));
  await expect(writeReports(judge(record([attempt("a")])), dir)).rejects.toThrow(/cannot write the reports to/);
  expect(await readdir(dir)).toEqual(["report.html"]);
});

test("a page that is full has the failures' timelines, and points at the other records", async () => {
  const dir = await scratchDir();
  const half = "x".repeat(PAGE_BUDGET / 2);
  const { records: _, ...results } = judge(record([attempt("a"), failed("b", "no")]));
  const records = ["a", "b"].map((id) => ({ scenario: id, attempt: 0, text: saying(`line of ${id}`, half).record }));
  await writeReports({ ...results, records }, dir);
  const page = await readFile(join(dir, "report.html"), "utf8");
  expect(page.match(/line of \w|no room.*?<\/a>/g)).toEqual(["line of b", expect.stringContaining("records/a.jsonl")]);
});
