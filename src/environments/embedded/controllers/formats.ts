import { createHash } from "node:crypto";

const MAX_NAME = 63;
const HASH_LENGTH = 32;

/** A child's name as Knative and Tekton form it: what does not fit in 63 characters gives way to a hash. */
export function childName(parent: string, suffix: string): string {
  if (parent.length + suffix.length <= MAX_NAME) return parent + suffix;
  const md5 = (text: string): string => createHash("md5").update(text).digest("hex");
  const room = MAX_NAME - HASH_LENGTH;
  if (suffix.length < room) return parent.slice(0, room - suffix.length) + md5(parent) + suffix;
  return (parent.slice(0, room) + md5(parent + suffix) + suffix).slice(0, MAX_NAME).replace(/-+$/, "");
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000 };

/** Reads a Go duration, such as `1h30m`, in milliseconds. */
export function parseDuration(text: string): number | undefined {
  if (text === "0") return 0;
  if (!/^(\d+(\.\d+)?(ms|s|m|h))+$/.test(text)) return undefined;
  const parts = [...text.matchAll(/([\d.]+)(ms|s|m|h)/g)];
  return parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
}
