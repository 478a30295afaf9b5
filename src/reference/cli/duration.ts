import { UsageError } from "../../process/errors.ts";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const MAX_MS = 24 * 3_600_000;

/** Milliseconds from a Go duration such as `1m30s`. */
export function parseDuration(text: string, setting: string): number {
  const parts = [...text.matchAll(/(\d{1,9}(?:\.\d{1,9})?)(ms|s|m|h)/gy)];
  const total = parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
  if (parts.map(([part]) => part).join("") !== text || total > MAX_MS) {
    throw new UsageError(`${setting} takes a duration of at most 24h, such as 90s or 5m, and not "${text}"`);
  }
  return Math.ceil(total);
}
