import { tmpdir } from "node:os";
import { firstLine } from "./text.ts";

/** Masking is quadratic at worst, and a longer line is no use in a baseline. */
const LONGEST = 2000;
const CAUSE = " | Cause: ";
const PATH_REST = String.raw`/[^\s"'\x60:,;)\]]*`;

/** In order: a later mask must not eat part of what an earlier one recognises. */
const MASKS: [RegExp, string][] = [
  [/\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z| ?[+-]\d\d:?\d\d(?: [A-Z]{3,4}\b)?)?/g, "<time>"],
  [/(?:\b[IWEF]\d{4} |(?<![\w:]))\d\d:\d\d:\d\d(?:\.\d+)?(?!:?\d)/g, "<time>"],
  [/\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g, "<uid>"],
  [/\bsha(?:256|512):[\da-f]+/g, "<digest>"],
  [/\b(?:\d{1,3}\.){3}\d{1,3}\b|\[[\da-f]*:[\da-f:]+\]/g, "<ip>"],
  [/(?<=localhost|<ip>|\.[a-z]{2,63}|\/\/[\w-]{1,63}|\s):\d{2,5}\b(?!\.\d)/g, ":<port>"],
  [/\bport \d+/g, "port <port>"],
  [/\b[\da-f]{7,64}\b|(?<=-)[\da-f]{6}\b/g, "<hash>"],
  [/(?<![\w.-])(?:\d+(?:\.\d+)?(?:ns|µs|ms|s|m|h))+\b|\b\d+(?:\.\d+)? (?:ms|s|seconds?|minutes?)\b/g, "<duration>"],
  [/\b\d+ times\b/g, "<n> times"],
  [/\b(pid|resourceVersion)([ =:"]+)\d+/g, "$1$2<n>"],
  // What Kubernetes appends for generateName has no vowels.
  [/-(?!https\b)[bcdfghjklmnpqrstvwxz24-9]{5}\b/g, "-<suffix>"],
];

/**
 * The first line of a reason, and the second if it starts with "Cause: ", less all that differs between two runs that
 * fail for the same cause.
 */
export function signatureOf(reason: string, volatile: readonly string[] = []): string {
  const headline = mask(firstLine(reason), volatile) || "no reason given";
  const cause = /^[^\n]*\nCause: ([^\n]*\S)/.exec(reason.trimStart())?.[1];
  return cause ? headline + CAUSE + mask(cause, volatile) : headline;
}

/** Whether a baseline's signature stands for a failure's. One that names no cause stands for any. */
export function covers(listed: string, signature: string | undefined): boolean {
  return signature === listed || (signature?.startsWith(listed + CAUSE) ?? false);
}

function mask(line: string, volatile: readonly string[]): string {
  // The end of a long line is kept, and nothing says how much went, which would vary.
  const short = line.length > LONGEST ? `${line.slice(0, LONGEST / 2)} … ${line.slice(-LONGEST / 2)}` : line;
  const tempDirs = [tmpdir(), "/tmp", "/var/tmp", "/var/folders"].map(literal).join("|");
  const names = volatile.filter(Boolean).toSorted((a, b) => b.length - a.length);

  let masked = short.replace(new RegExp(`(?<![\\w.-])(?:/private)?(?:${tempDirs})${PATH_REST}`, "g"), maskTempPath);
  if (names.length > 0) masked = masked.replace(new RegExp(names.map(literal).join("|"), "g"), "<name>");
  for (const [pattern, placeholder] of MASKS) masked = masked.replace(pattern, placeholder);
  return masked.replace(/\s+/g, " ").trim();
}

/** Which file was missing or unreadable is part of the cause. The directories above it are not. */
function maskTempPath(path: string): string {
  return `<tmp>${/\/[a-z_-]+\.[a-z]{2,4}$/i.exec(path)?.[0] ?? ""}`;
}

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
