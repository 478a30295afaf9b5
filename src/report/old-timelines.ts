// Reads the timelines.json of a report of version 1, in bounded memory however large it is.

import { createReadStream } from "node:fs";
import { messageOf, UsageError } from "../util/errors.ts";
import { validate } from "../util/files.ts";
import { cut, printable } from "../util/text.ts";
import { recordFromTimeline } from "../verdict/migration/formats.ts";
import type { Results, StoredRecord } from "../verdict/schema.ts";

const LIMITS = { timelineMiB: 32, depth: 20 };

export async function* recordsFromTimelines(file: string, { startedAt }: Results): AsyncGenerator<StoredRecord> {
  const { JSONParser, TokenType } = await import("@streamparser/json");
  const parser = new JSONParser({ paths: ["$.startedAt", "$.timelines.*"], keepStack: false });
  const parsed: unknown[] = [];
  let [pending, depth] = [0, 0];
  let ownStart: unknown;
  parser.onToken = ({ token }): void => {
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--;
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) depth++;
    if (depth > LIMITS.depth) throw new Error(`it is nested more than ${LIMITS.depth} deep`);
  };
  parser.onValue = ({ value, stack }): void => {
    pending = 0;
    if (stack.length > 1) parsed.push(value);
    else ownStart = value;
  };
  try {
    for await (const chunk of createReadStream(file)) {
      pending += chunk.length;
      if (pending > LIMITS.timelineMiB * 2 ** 20) {
        throw new Error(`a timeline is larger than the limit of ${LIMITS.timelineMiB} MiB`);
      }
      parser.write(chunk);
      for (const value of parsed.splice(0)) yield validate(recordFromTimeline, value, file, "a run's timelines");
    }
    if (!parser.isEnded) throw new Error("it ends too early");
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`cannot read ${file}: ${cut(printable(messageOf(error)), 300)}`);
  }
  if (ownStart !== startedAt) throw new UsageError(`${file} is from another run than the report.json beside it`);
}
