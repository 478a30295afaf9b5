// Turns what a scenario holds in memory into what may be kept: with stable names, no credential, and of bounded size.

import { groupBy } from "es-toolkit";
import { type Secret, secrets } from "../kube/core.ts";
import { cut } from "../util/text.ts";
import type { Entry, ObjectChange } from "./entries.ts";
import type { Names } from "./names.ts";
import type { Credentials } from "./redact.ts";
import { encodeRecord } from "./storage.ts";

/** For each source. A subject in a hot loop fills any limit, and it is the end that shows why a check failed. */
const KEPT = { first: 1_000, last: 1_000 };
const LONGEST_TEXT = 32_000;

export interface Sealed {
  /** As JSON lines. */
  record: string;
  /** For any other text of the scenario's. */
  clean(text: string): string;
  /** The same, for commands that a reader runs without the harness. */
  portable(text: string): string;
}

/** `hidden` are secrets that are not the harness's own, such as the user's. */
export function seal(entries: readonly Entry[], names: Names, hidden: readonly string[] = []): Sealed {
  const { credentials, withoutValues } = hideSecrets(entries, names, hidden);
  const clean = (text: string): string => names.rename(credentials.redact(text));
  // Cutting comes last, for half a credential would not be recognized.
  const cleanValue = (_key: string, value: unknown): unknown => {
    if (typeof value === "string") return cut(clean(value), LONGEST_TEXT);
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    const isPlain = (key: string): boolean => /^[a-zA-Z]{1,24}$/.test(key);
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [isPlain(key) ? key : clean(key), part]));
  };
  const lineOf = (entry: { source: string }): string => {
    const line = JSON.stringify(entry);
    const isOrdinary = line.length <= LONGEST_TEXT && !credentials.isIn(line);
    if (isOrdinary) return names.rename(line);
    return JSON.stringify({ ...JSON.parse(JSON.stringify(entry, cleanValue)), source: entry.source });
  };
  return {
    record: encodeRecord(bounded(entries).map(withoutValues), lineOf),
    clean,
    portable: (text) => names.portable(credentials.redact(text)),
  };
}

function bounded(entries: readonly Entry[]): Entry[] {
  const sorted = entries.toSorted((a, b) => a.time - b.time);
  const middles = Object.values(groupBy(sorted, ({ source }) => source)).map((all) =>
    all.slice(KEPT.first, -KEPT.last),
  );
  const gaps = new Map(middles.map((middle) => [middle[0], middle.length]));
  const gone = new Set(middles.flat());
  return sorted.flatMap((entry): Entry[] => {
    const count = gaps.get(entry);
    if (count) return [{ source: "gap", time: entry.time, of: entry.source, count }];
    return gone.has(entry) ? [] : [entry];
  });
}

/** A Secret's value is stored as a number that is the same for equal values, and the credentials that it holds. */
function hideSecrets(
  entries: readonly Entry[],
  names: Names,
  hidden: readonly string[],
): { credentials: Credentials; withoutValues: (entry: Entry) => Entry } {
  const isSecret = (entry: Entry): entry is ObjectChange<Secret> =>
    entry.source === "object" && entry.object.kind === secrets.kind;
  const credentials = names.credentials.copy();
  for (const value of hidden) credentials.add(value);
  const labels = new Map<string, string>();
  for (const encoded of entries.filter(isSecret).flatMap(({ object }) => Object.values(object.data ?? {}))) {
    if (labels.has(encoded)) continue;
    const value = Buffer.from(encoded, "base64").toString();
    const held = names.credentials.namesIn(value);
    labels.set(encoded, `[redacted:value-${labels.size + 1}${held.length > 0 ? ` with ${held.join(", ")}` : ""}]`);
    // An account's name is in the Secret too, and says more as itself.
    if (!names.isNamed(value.trim())) credentials.add(value.trim());
  }
  const withoutValues = (entry: Entry): Entry => {
    if (!isSecret(entry) || !entry.object.data) return entry;
    const data = Object.entries(entry.object.data).map(([key, encoded]) => [key, labels.get(encoded)]);
    return { ...entry, object: { ...entry.object, data: Object.fromEntries(data) } as Secret };
  };
  return { credentials, withoutValues };
}
