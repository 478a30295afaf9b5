import { UsageError } from "../../util/errors.ts";
import { goDuration } from "../../util/go-formats.ts";

const MAX_MS = 24 * 3_600_000;

/** Milliseconds from a Go duration such as `1m30s`. */
export function parseDuration(text: string, setting: string): number {
  const total = goDuration(text);
  if (total === undefined || total > MAX_MS) {
    throw new UsageError(`${setting} takes a duration of at most 24h, such as 90s or 5m, and not "${text}"`);
  }
  return Math.ceil(total);
}
