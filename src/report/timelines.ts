// The timelines in report.html, which are drawn from the records.

import { sortBy } from "es-toolkit";
import { linesOf } from "../record/lines.ts";
import { decodeRecord } from "../record/storage.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { cut, printable } from "../util/text.ts";
import type { Results } from "../verdict/schema.ts";

/** All timelines together, in bytes. */
export const PAGE_BUDGET = 24 * 2 ** 20;

/** By a record's file: its lines, as JSON that the page can hold. */
export type Timelines = ReadonlyMap<string, string>;

/** Takes new failures first and passes last, until the page is full. */
export async function timelinesFor(report: Results, read: (file: string) => Promise<string>): Promise<Timelines> {
  const violated = new Set(report.invariants.flatMap(({ violations }) => violations.map(({ scenario }) => scenario)));
  const ranked = sortBy(report.scenarios, [
    ({ id, status }) =>
      status === "failed" || status === "error" ? 0 : status === "known-failure" || violated.has(id) ? 1 : 2,
  ]);
  const timelines = new Map<string, string>();
  let size = 0;
  for (const file of ranked.flatMap(({ attempts }) => attempts.flatMap(({ record }) => record ?? []))) {
    const json = timelineOf(await read(file), file);
    size += Buffer.byteLength(json);
    if (size > PAGE_BUDGET) break;
    timelines.set(file, json);
  }
  return timelines;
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
