// Takes out of a line what differs between two runs, or two machines, that fail for the same cause.

import { tmpdir } from "node:os";

/** Masking is quadratic at worst, and a longer line is no use in a baseline. */
const LONGEST = 2000;
const PATH_REST = String.raw`/[^\s"'\x60:,;)\]]*`;
/** Two levels or more, outside a URL. */
const ABSOLUTE_PATH = /(?:(?<![\w.~/@%*}\])$<-]|\w>)|(?<=file:\/\/))\/[\w.@+-][^\s"'`:,;|)\]\\/]*\/[^\s"'`:,;|)\]\\]*/g;
/** Paths of HTTP APIs, and those that are the same on every machine or lie inside a pod. */
const PORTABLE =
  /^\/(?:apis?|v[12]|health\w*|git-repos|workspace|tekton|ko-app|cnb|layers|dev|etc|bin|usr\/bin|var\/run\/secrets|spec|status|metadata|data(?=\/[^/]*$))\//;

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

export function replaceMachinePaths(text: string, replace: (path: string) => string): string {
  return text.replace(ABSOLUTE_PATH, (path) => (PORTABLE.test(path) ? path : replace(path)));
}

export function mask(line: string, volatile: readonly string[]): string {
  const portable = shorten(line)
    .replace(/(?<!\S)[^\s"'(=]*\.go:\d+(?: \+0x[\da-f]+)?/g, "<source>")
    .replace(/\b0x[\da-f]+\b/g, "<address>")
    .replace(/\bgoroutine \d+/g, "goroutine <n>");
  return maskGenerated(
    replaceMachinePaths(portable, (path) => `<path>${fileOf(path)}`),
    volatile,
  );
}

/** As signatures of version 1 were masked. Users' baselines hold its output, so it must not change. */
export function maskAsVersion1(line: string, volatile: readonly string[]): string {
  const tempDirs = [tmpdir(), "/tmp", "/var/tmp", "/var/folders"].map(literal).join("|");
  const tempPath = new RegExp(`(?<![\\w.-])(?:/private)?(?:${tempDirs})${PATH_REST}`, "g");
  return maskGenerated(
    shorten(line).replace(tempPath, (path) => `<tmp>${fileOf(path)}`),
    volatile,
  );
}

/** The end of a long line is kept, and nothing says how much went, which would vary. */
function shorten(line: string): string {
  return line.length > LONGEST ? `${line.slice(0, LONGEST / 2)} … ${line.slice(-LONGEST / 2)}` : line;
}

function maskGenerated(line: string, volatile: readonly string[]): string {
  const names = volatile.filter(Boolean).toSorted((a, b) => b.length - a.length);
  let masked = names.length > 0 ? line.replace(new RegExp(names.map(literal).join("|"), "g"), "<name>") : line;
  for (const [pattern, placeholder] of MASKS) masked = masked.replace(pattern, placeholder);
  return masked.replace(/\s+/g, " ").trim();
}

/** Which file was missing or unreadable is part of the cause. The directories above it are not. */
function fileOf(path: string): string {
  return /\/[a-z_-]+\.[a-z]{2,4}$/i.exec(path)?.[0] ?? "";
}

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
