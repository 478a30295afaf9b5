// The timelines in report.html, which are drawn from the records.

import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sortBy } from "es-toolkit";
import { linesOf } from "../record/lines.ts";
import { decodeRecord } from "../record/storage.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { cut, printable } from "../util/text.ts";
import type { Results } from "../verdict/schema.ts";

/** All timelines together, in bytes. */
export const PAGE_BUDGET = 24 * 2 ** 20;

/** By a record's file: the mark that holds the place of its lines in the page. */
export type Timelines = ReadonlyMap<string, string>;

/** Everything else in a page has its `<` escaped, so no subject's text can look like this. */
const MARK = /<(timeline-\d+)>/;

/**
 * Writes timelines to files in `dir`, which holds the records, so that only one is in memory at a time. It takes new
 * failures first and passes last, until the page is full.
 */
export async function writeTimelines(report: Results, dir: string): Promise<Timelines> {
  const violated = new Set(report.invariants.flatMap(({ violations }) => violations.map(({ scenario }) => scenario)));
  const ranked = sortBy(report.scenarios, [
    ({ id, status }) =>
      status === "failed" || status === "error" ? 0 : status === "known-failure" || violated.has(id) ? 1 : 2,
  ]);
  const timelines = new Map<string, string>();
  let size = 0;
  for (const file of ranked.flatMap(({ attempts }) => attempts.flatMap(({ record }) => record ?? []))) {
    const json = timelineOf(await readFile(join(dir, file), "utf8"), file);
    size += Buffer.byteLength(json);
    if (size > PAGE_BUDGET) break;
    const name = `timeline-${timelines.size}`;
    await writeFile(join(dir, name), json);
    timelines.set(file, `<${name}>`);
  }
  return timelines;
}

/** A page in pieces, with each mark replaced by its timeline's JSON. */
export async function* withTimelines(page: string, dir: string): AsyncGenerator<string | Buffer> {
  for (const [index, piece] of page.split(MARK).entries()) yield index % 2 ? await readFile(join(dir, piece)) : piece;
}

function timelineOf(record: string, file: string): string {
  try {
    const lines = sortBy(decodeRecord(record).flatMap(linesOf), ["time"]).map(({ summary, detail, ...line }) => {
      return { ...line, summary: printable(summary), detail: detail ? printable(detail) : undefined };
    });
    // With no `<` inside, nothing can end its element early.
    return JSON.stringify(lines).replaceAll("<", "\\u003c");
  } catch (error) {
    throw new UsageError(`${file} is not a record: ${cut(printable(messageOf(error)), 300)}`);
  }
}
