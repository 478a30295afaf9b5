// Takes out of a line what subjects and Kubernetes generate anew in each run. What the harness makes has a stable name.

/** Masking is quadratic at worst, and a longer line is no use in a baseline. */
const LONGEST = 2000;

/** Below these, the names of directories differ between machines or runs. Any other path may be a function's setting. */
const MACHINE_PATH =
  /(?:(?<![\w.~/@%*}\])$<>-])(?:\/private)?\/(?:tmp|var\/tmp|var\/folders|home|Users|root)|(?<=file:\/\/)|<[\w -]+>(?:\/[\w.<>-]+)*?\/tmp|<[\w-]*(?:tmpdir|clones)>)\/[^\s"'`:,;|)\]\\]+/g;

const DURATION = String.raw`(?:\d+(?:\.\d+)?(?:ns|µs|ms|s|m|h))+|\d+(?:\.\d+)? (?:ms|s|seconds?|minutes?)`;
/** Letters and digits together. Digits alone are a number, and letters alone a word. */
const MIXED = String.raw`(?=[a-f]*\d)(?=\d*[a-f])`;
/** What Kubernetes appends for generateName has no vowels. Nor have a few words. The kubelet adds _NAMESPACE. */
const SUFFIX = String.raw`(?!\d{5}|https|html5|xhtml|pgsql|mssql|smtps|grpcs|pkcs[78])[bcdfghjklmnpqrstvwxz24-9]{5}(?![^\W_])`;

/** Go empties a directory in the file system's order, and names the first file that it cannot remove. */
export const UNREMOVED_FILE: RegExp = /(?<=\bunlinkat <\w*>)\/[\w.-]+/g;

/** In order: a later mask must not eat part of what an earlier one recognises. */
const MASKS: [RegExp, string][] = [
  [/\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z| ?[+-]\d\d:?\d\d(?: [A-Z]{3,4}\b)?)?/g, "<time>"],
  [/(?:\b[IWEF]\d{4} |(?<![\w:]))\d\d:\d\d:\d\d(?:\.\d+)?(?!:?\d)/g, "<time>"],
  [/\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g, "<uid>"],
  [/\bsha(?:256|512):[\da-f]+/g, "<digest>"],
  [/(?<![\w.])(?!0\.0\.0\.0)(?:\d{1,3}\.){3}\d{1,3}\b(?!\.\d)|\[[\da-f]*:[\da-f:]+\]/g, "<ip>"],
  // A port that the system chose has five digits. A shorter one is somebody's setting.
  [/(?<=(?:localhost|<ip>|\.[a-z]{2,63}|\/\/[\w-]{1,63}|\s):|\bport )\d{5}\b(?!\.\d)/g, "<port>"],
  [UNREMOVED_FILE, ""],
  // A Deployment's pod.
  [new RegExp(`-[4-9bcdf]{8,10}(?=-${SUFFIX})`, "g"), "-<hash>"],
  [new RegExp(String.raw`\b(?:[\da-f]{32,}|${MIXED}[\da-f]{7,}|(?<=-)${MIXED}[\da-f]{6})\b`, "g"), "<hash>"],
  [new RegExp(String.raw`(?<=[\w>])-${SUFFIX}`, "g"), "-<suffix>"],
  // What Go appends to the name of a temporary file.
  [/(?<=\/[\w.<>-]*[a-z>_-])\d{7,10}\b/g, "<n>"],
  [
    new RegExp(
      String.raw`(?<=\b(?:after|took|waited|lasted|elapsed:?|(?:done|finished|completed|failed|retrying) in) )(?:${DURATION})\b|(?<![\w.-])(?:${DURATION})(?= (?:ago|elapsed|later)\b)`,
      "gi",
    ),
    "<duration>",
  ],
  // Nobody sets a time to the fourth decimal.
  [/(?<![\w.-])(?:\d+[hm])*\d+\.\d{4,}(?:µs|ms|s)\b/g, "<duration>"],
  [/\b(pid|resourceVersion|goroutine)([ =:"']+)\d+/g, "$1$2<n>"],
];

export function mask(line: string): string {
  let masked = shorten(line)
    .replace(/(?<!\S)[^\s"'(=]*\.go:\d+(?: \+0x[\da-f]+)?/g, "<source>")
    .replace(/\b0x[\da-f]{6,}\b/g, "<address>")
    .replace(MACHINE_PATH, (path) => `<path>${fileOf(path)}`);
  for (const [pattern, placeholder] of MASKS) masked = masked.replace(pattern, placeholder);
  return masked.replace(/\s+/g, " ").trim();
}

/** The end of a long line is kept, and nothing says how much went, which would vary. */
function shorten(line: string): string {
  return line.length > LONGEST ? `${line.slice(0, LONGEST / 2)} … ${line.slice(-LONGEST / 2)}` : line;
}

/** Which file was missing or unreadable is part of the cause. The directories above it are not. */
export function fileOf(path: string): string {
  return /\/[a-z_-]+\.[a-z]{2,4}$/i.exec(path)?.[0] ?? "";
}
