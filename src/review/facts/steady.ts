// Takes out of a record's texts what subjects make anew in each run. What the harness makes has a stable name already.

import { escapeRegExp, memoize, uniq } from "es-toolkit";
import type { Entry } from "../../record/entries.ts";
import { mask } from "../../verdict/masks.ts";

/** Times as func's BUILT variable, JSON logs and file listings give them, and the process in a line of klog's. */
const TIMES = /\b20\d{6}T\d{6}\b|(?<![\w.])1[6-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?\b/g;
const KLOG_PROCESS = /(?<=<time>) \d+(?= <source>)/g;
/** func's emptyDir volumes, a Pod's token volume, and the directories of an installation and of a builder's stand-in. */
const RANDOM_NAME =
  /(?<=empty-dir-)[a-z\d]{7}\b|(?<=kube-api-access-)\d{5}\b|(?<=<run>\/subjects-|\/stand-in(?:\/build)?-)[a-zA-Z\d]{6}\b/g;
/** What client-go quotes of a watch that broke. */
const WATCH = /(?<=stream ID |timeoutSeconds=)\d+/g;
/** The labels of a Dockerfile that was written from a map of Go's, which has no order. */
const LABELS = /(?<=LABEL )(?:"[^"]*"="[^"]*" ?)+/g;
/** The number in the name of the second or later thing of its kind. */
const TURN = /(?<=<[a-z-]+|<namespace>-[a-z-]+|<dir>\/[a-z]+|\[redacted:[a-z-]+| with [a-z-]+)-\d+\b/g;

/** What is left of a login's base64 on either side of its password. */
const AROUND_LOGIN = /[A-Za-z\d+/]*(\[redacted:[^\]]*\])[A-Za-z\d+/=]*/g;
/** A signature can do without these, but a program chooses them: where it listens, an image that it pins, a whole path. */
const CHOSEN = [
  String.raw`\[::1?\](?!:\d{5})`,
  String.raw`\b127\.0\.0\.1\b(?!:\d{5})`,
  String.raw`(?<![\w.<>/-])(?:[a-z\d-]+\.)+[a-z]{2,}/[\w./:-]+@sha256:[\da-f]{64}`,
  "^/[a-zA-Z./_-]+$",
];
const CHOSEN_PATTERN = new RegExp(CHOSEN.join("|"), "g");
/** A character that no mask touches holds the place of each. */
const PLACE = "\ue000";

const masked = memoize((text: string): string => {
  const chosen = text.match(CHOSEN_PATTERN) ?? [];
  return mask(text.replace(CHOSEN_PATTERN, PLACE).replace(RANDOM_NAME, "<suffix>"))
    .replace(TIMES, "<time>")
    .replace(KLOG_PROCESS, "")
    .replace(WATCH, "<n>")
    .replace(AROUND_LOGIN, "$1")
    .replace(LABELS, (all) =>
      all
        .trim()
        .split(/(?<=") /)
        .sort()
        .join(" "),
    )
    .replaceAll(PLACE, () => chosen.shift() ?? PLACE);
});

export function steadier(entries: Entry[], versions: string[]): (text: string) => string {
  // A pushed image is named after its turn, so that deploying an earlier one shows.
  const pushed = entries.flatMap((entry) =>
    entry.source === "registry" && entry.target === "manifest" && !entry.reference?.includes(":")
      ? (entry.digest ?? [])
      : [],
  );
  const names = new Map([
    ...uniq(pushed).map((digest, index) => [digest, `<image-${index + 1}>`] as const),
    ...versions.map((version) => [version, "<version>"] as const),
    // A commit that happens to have no letter would pass for a number.
    ...versions
      .flatMap((version) => version.match(/(?<=-g)\d{7,}/g) ?? [])
      .map((commit) => [commit, "<hash>"] as const),
  ]);
  const longestFirst = [...names.keys()].sort((a, b) => b.length - a.length);
  // A free port that a command was given may come back without its host.
  const ports = entries.flatMap(
    (entry) => (entry.source === "call" && entry.args.join(" ").match(/(?<=:)\d{5}\b/g)) || [],
  );
  const spellings = [...longestFirst.map(escapeRegExp), ...uniq(ports).map((port) => String.raw`(?<=^|[ "])${port}\b`)];
  const pattern = new RegExp(spellings.join("|") || "(?!)", "g");
  const steady = (text: string): string => masked(text.replace(pattern, (found) => names.get(found) ?? "<port>"));
  return memoize(hasTrials(entries) ? (text: string): string => steady(text).replace(TURN, "") : steady);
}

/** Trials that run side by side, in namespaces of one name, take their turns in any order. */
function hasTrials(entries: Entry[]): boolean {
  return entries.some((entry) => entry.source === "step" && /<namespace>-[a-z]+-3$/.test(entry.summary));
}
