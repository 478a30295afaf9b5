// Values as Go's standard library reads them, which is how Kubernetes, Knative, Tekton and upstream's programs take them.

const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };

/** Milliseconds from a duration such as `1m30s` or `0`. Any other text, and a negative duration, gives undefined. */
export function goDuration(text: string): number | undefined {
  const unsigned = text.replace(/^\+/, "");
  if (unsigned === "0") return 0;
  const parts = [...unsigned.matchAll(/(\d+(?:\.\d*)?|\.\d+)([nuµμm]?s|m|h)/gy)];
  if (!unsigned || parts.map(([part]) => part).join("") !== unsigned) return undefined;
  return parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
}

/** One of Go's twelve spellings of a boolean. Any other text gives undefined. */
export function goBoolean(text: string): boolean | undefined {
  if (["1", "t", "T", "true", "True", "TRUE"].includes(text)) return true;
  return ["0", "f", "F", "false", "False", "FALSE"].includes(text) ? false : undefined;
}

/** Standard base64 as Go reads it, or undefined. `Buffer.from` alone would return junk for invalid input. */
export function decodeBase64(text: string, padding: "required" | "optional"): Buffer | undefined {
  const joined = text.replace(/[\r\n]/g, "");
  const digits = joined.replace(/={1,2}$/, "");
  if (/[^A-Za-z0-9+/]/.test(digits) || digits.length % 4 === 1) return undefined;
  if ((padding === "required" || digits !== joined) && joined.length % 4 !== 0) return undefined;
  return Buffer.from(digits, "base64");
}
