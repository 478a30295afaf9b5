// A signature of version 1 or 2 names no check. This finds the one miss that has its cause, and makes an entry for that.

import { escapeRegExp, uniqBy } from "es-toolkit";
import { firstLine } from "../../util/text.ts";
import type { BaselineEntry } from "../baseline-schema.ts";
import { entryFor, isScenario, keyOf, type Miss, missesOf } from "../failures.ts";
import { fileOf, mask, UNREMOVED_FILE } from "../masks.ts";
import type { Item, ScenarioResult } from "../schema.ts";
import { causeOf } from "../signature.ts";

export interface Binding {
  /** Still old if no miss fits, or several do. */
  entry: BaselineEntry;
  /** Those that fit. */
  misses: Miss[];
}

/** Where the old wordings quoted a cause, and how that cause reads alone. */
const QUOTES: [RegExp, string][] = [
  [/^The (?:operator's CLI|operator|CLI) ((?:exited|was cut off).*?)\. \| Cause: (.+)/, "$1: $2"],
  [/^The (?:operator's CLI|operator|CLI) ((?:exited|was cut off)[^|]*)\.$/, "$1"],
  [/^func (\S+) exited with (\d+)\b.* \| Cause: (.+)/, "$1 $2: $3"],
  [/^func (?:\S+ )?exited with (\d+)\b.* \| Cause: (.+)/, "$1: $2"],
  [/^func (\S+) exited with (\d+): (.+)/, "$1 $2: $3"],
  [/^func \S+ did not print JSON: (.+)/, "$1"],
  [/^.*?; it shows (.+)/, "$1"],
  [
    /^.*?\bexpected (.+?) to (?:be|deeply equal|equal|match object) \+?(.+?)(?: \/\/ Object\.is equality)?$/,
    "$1 != $2",
  ],
  [/^The CLI wrote the registry Secret as (.+), but the operator needs .*/, "$1"],
  [/^A credential appears in (.+)\.$/, "$1"],
  [/^A condition's lastTransitionTime moved although its status did not\.$/, "transition-time-follows-status"],
];

/** How a signature of more than 500 characters ended. */
const CUT = /… #[\da-f]{8}$/;
/** Less than this of a cause that was cut tells nothing. */
const SHORTEST_START = 40;

/** One binding, or one for each row of a table. */
export function bind(old: BaselineEntry, item: Item): Binding[] {
  const whole = bindOne(old, item);
  if (whole.misses.length > 0 || old.check !== undefined || !isScenario(item)) return [whole];
  return rowsOf(old, item).map((row) => bindOne(row, item));
}

function bindOne(old: BaselineEntry, item: Item): Binding {
  const fitting = missesOf(item).filter((miss) => miss.kind !== "not-started" && fits(old, miss, item));
  const misses = uniqBy(fitting, keyOf);
  const [miss, ...others] = misses;
  if (!miss || others.length > 0) return { entry: old, misses };
  const { check: _check, signature: _signature, signatureVersion: _version, id: _id, ...kept } = old;
  return { entry: { ...entryFor(item, miss), ...kept }, misses };
}

/** A table was signed `row: seen; row: seen`, and each row is now a check of that name. */
function rowsOf(old: BaselineEntry, { attempts }: ScenarioResult): BaselineEntry[] {
  const rows = attempts
    .flatMap(({ checks }) => checks)
    .map(({ name }) => ({ name, start: `${mask(name)}: ` }))
    .sort((a, b) => b.start.length - a.start.length);
  if (old.signatureVersion !== 2 || rows.length === 0) return [old];
  const border = new RegExp(` ?; (?=${rows.map(({ start }) => escapeRegExp(start)).join("|")})`);
  return old.signature.split(border).map((text) => {
    const row = rows.find(({ start }) => text.startsWith(start) && text.length > start.length);
    return row ? { ...old, check: row.name, signature: text.slice(row.start.length) } : { ...old, signature: text };
  });
}

function fits(old: BaselineEntry, miss: Miss, item: Item): boolean {
  if (old.check !== undefined && old.check !== miss.part) return false;
  if (old.signatureVersion === miss.signatureVersion) return old.signature === miss.signature;
  const listed = causesIn(old.signature);
  const has = (texts: string[]): boolean => listed.some((cause) => texts.some((text) => isAlike(cause, text)));
  if (isScenario(item)) return has(spellingsOf(miss, old));
  // An invariant gave only the place of its first violation. The same place in another scenario may be another leak.
  const isWhereSeen = old.seenIn?.includes(miss.scenario ?? "") ?? false;
  if (isWhereSeen && has([mask(miss.part)])) return true;
  return (isWhereSeen || item.reach !== "scenario") && has(spellingsOf(miss, old));
}

function causesIn(signature: string): string[] {
  return [
    signature,
    ...QUOTES.flatMap(([quote, cause]) => (quote.test(signature) ? signature.replace(quote, cause) : [])),
  ];
}

/** The ways in which an earlier release would have given the cause of this miss. */
function spellingsOf(miss: Miss, old: BaselineEntry): string[] {
  if (miss.signatureVersion) return causesIn(miss.signature);
  const { cause, seen, wanted } = miss;
  const spellings = [causeOf(miss)];
  if (cause !== undefined && cause === seen && wanted !== undefined) spellings.push(mask(`${seen} != ${wanted}`));
  // Version 1 quoted one line of an output, and any crash beside it.
  if (old.signatureVersion === 1 && cause && !/^\s*(?:panic|fatal error): /m.test(cause.replace(/^.*/, ""))) {
    spellings.push(mask(firstLine(cause)));
  }
  return spellings;
}

function isAlike(listed: string, cause: string): boolean {
  if (!CUT.test(listed)) return blurred(listed) === blurred(cause);
  // The cut may have gone through a word, or a placeholder.
  const start = blurred(listed.replace(CUT, "").replace(/\S*$/, ""));
  return start.length >= SHORTEST_START && blurred(cause).startsWith(start);
}

/** Names have changed, and the old masks took more. So all that either side masks, and each run of it, reads as `<>`. */
function blurred(text: string): string {
  return text
    .replace(/<[^<>]{1,80}>|\[redacted(?::[\w -]+)?\]|\b[\da-f]{7,}\b|\b\d+(?= times\b)|\b0x[\da-f]+\b/g, "<>")
    .replace(/(?<![\w.-])(?:\d+(?:\.\d+)?(?:ns|µs|ms|s|m|h))+\b|\b\d+(?:\.\d+)? (?:ms|s|seconds?|minutes?)\b/g, "<>")
    .replace(/(?<=localhost:|<>:|\bport )\d+\b/g, "<>")
    .replace(/(?:\b\w+:\/\/)?(?:localhost:)?<>(?:[:.@-]?<>)*/g, "<>")
    .replace(/(?:<>|(?<![\w.~/>-]))\/[^\s"'`:,;|)\]]+/g, (path) => `<>${fileOf(path)}`)
    .replace(UNREMOVED_FILE, "")
    .trim();
}
