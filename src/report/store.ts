// A report directory: how it is written, and read again.

import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { messageOf, UsageError } from "../util/errors.ts";
import { validate } from "../util/files.ts";
import { readInput } from "../util/input-file.ts";
import { printable } from "../util/text.ts";
import { isVersion1, reportFromVersion1 } from "../verdict/migration/formats.ts";
import { type Report, type Results, reportSchema, type StoredRecord } from "../verdict/schema.ts";
import { DRAFT_PREFIX, isRecord, removeTimelines } from "./claim.ts";
import { renderHtml } from "./html.ts";
import { renderJunit } from "./junit.ts";
import { recordsFromTimelines } from "./old-timelines.ts";
import { withTimelines, writeTimelines } from "./timelines.ts";

const LIMITS_KIB = { report: 256 * 1024, record: 64 * 1024 };

/**
 * Writes the records, report.html, junit.xml and report.json. Nothing is replaced until the disk has taken them all, so
 * the records may come from the same directory.
 */
export async function writeReports({ records, ...results }: Report, dir: string): Promise<void> {
  let draft: string | undefined;
  try {
    await mkdir(dir, { recursive: true });
    draft = await mkdtemp(join(dir, DRAFT_PREFIX));
    for (const file of await writeDraft(results, records, draft, dir)) {
      await mkdir(dirname(join(dir, file)), { recursive: true });
      await rename(join(draft, file), join(dir, file));
    }
    await removeTimelines(dir);
  } catch (cause) {
    throw cause instanceof UsageError ? cause : new Error(`cannot write the reports to ${dir}`, { cause });
  } finally {
    if (draft) await rm(draft, { recursive: true, force: true });
  }
}

/** Gives the files that it wrote, with the verdict last. */
async function writeDraft(results: Results, records: Report["records"], draft: string, dir: string): Promise<string[]> {
  const files = new Set<string>();
  const write = async (file: string, text: string | AsyncIterable<string | Buffer>): Promise<void> => {
    await writeFile(join(draft, file), text);
    files.add(file);
  };
  await mkdir(join(draft, "records"));
  for await (const { scenario, attempt, text } of records) await write(recordFileOf(scenario, attempt), text);

  const scenarios = results.scenarios.map((scenario) => ({
    ...scenario,
    attempts: scenario.attempts.map((attempt, index) => {
      const file = recordFileOf(scenario.id, index);
      return { ...attempt, record: files.has(file) ? file : undefined };
    }),
  }));
  const report = { ...results, scenarios };
  const timelines = await writeTimelines(report, draft);
  await write("report.html", withTimelines(await renderHtml(report, { timelines, dir }), draft));
  await write("junit.xml", renderJunit(report));
  await write("report.json", `${JSON.stringify(report, null, 2)}\n`);
  return [...files];
}

function recordFileOf(scenario: string, attempt: number): string {
  return `records/${encodeURIComponent(scenario)}${attempt > 0 ? `@${attempt + 1}` : ""}.jsonl`;
}

export async function readResults(dir: string): Promise<Results> {
  const { records: _records, ...results } = await readReport(dir);
  return results;
}

/** Its records are read only as they are asked for, and can be gone through once. */
export async function readReport(dir: string): Promise<Report> {
  const file = join(dir, "report.json");
  const stored = parseJson(await readPart(file, LIMITS_KIB.report), file);
  const what = "a func-conformance report";
  const isOld = isVersion1(stored);
  const results = validate(reportSchema, isOld ? validate(reportFromVersion1, stored, file, what) : stored, file, what);
  const records = isOld ? recordsFromTimelines(join(dir, "timelines.json"), results) : readRecords(dir, results);
  return { ...results, records };
}

async function* readRecords(dir: string, { scenarios }: Results): AsyncGenerator<StoredRecord> {
  for (const { id, attempts } of scenarios) {
    for (const [attempt, { record }] of attempts.entries()) {
      if (record === undefined) continue;
      // Made anew, so that no report can name a file outside its directory.
      const file = join(dir, recordFileOf(id, attempt));
      const text = await readPart(file, LIMITS_KIB.record);
      if (!isRecord(text)) throw new UsageError(`${file} is not a record`);
      yield { scenario: id, attempt, text };
    }
  }
}

async function readPart(file: string, limitKiB: number): Promise<string> {
  if (!existsSync(file)) throw new UsageError(`${file} does not exist; expected a whole --report-dir of a run`);
  return await readInput(file, limitKiB);
}

export function parseJson(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${file} is not JSON: ${printable(messageOf(error))}`);
  }
}
