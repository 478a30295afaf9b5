import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError } from "../../process/errors.ts";
import { readInput } from "../input-file.ts";
import { validate, writeAtomically } from "./files.ts";
import { renderHtml } from "./html.ts";
import { renderJunit } from "./junit.ts";
import { type Report, type Results, reportSchema, timelinesSchema } from "./schema.ts";
import { printable } from "./text.ts";

const LIMIT_KIB = 256 * 1024;

/** Writes report.json, junit.xml, report.html, and the timelines.json from which a merge rebuilds the page. */
export async function writeReports(report: Report, dir: string): Promise<void> {
  const { timelines, ...results } = report;
  const { schemaVersion, startedAt } = results;
  await writeAtomically({
    [join(dir, "timelines.json")]: `${JSON.stringify({ schemaVersion, startedAt, timelines })}\n`,
    [join(dir, "report.html")]: await renderHtml(report),
    [join(dir, "junit.xml")]: renderJunit(results),
    [join(dir, "report.json")]: `${JSON.stringify(results, null, 2)}\n`,
  });
}

export async function readResults(dir: string): Promise<Results> {
  const file = join(dir, "report.json");
  return validate(reportSchema, await readJson(file), file, "a func-conformance report");
}

export async function readReport(dir: string): Promise<Report> {
  const results = await readResults(dir);
  const file = join(dir, "timelines.json");
  const { startedAt, timelines } = validate(timelinesSchema, await readJson(file), file, "a run's timelines");
  if (startedAt !== results.startedAt)
    throw new UsageError(`${file} is from another run than the report.json beside it`);
  return { ...results, timelines };
}

async function readJson(file: string): Promise<unknown> {
  if (!existsSync(file)) throw new UsageError(`${file} does not exist; expected a whole --report-dir of a run`);
  const text = await readInput(file, LIMIT_KIB);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${file} is not JSON: ${printable(messageOf(error))}`);
  }
}
