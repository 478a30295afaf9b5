// What a baseline lists after a run.

import { groupBy, uniq } from "es-toolkit";
import { isDisproved, type Listing, listingsFrom, lists } from "./baseline.ts";
import type { BaselineEntry } from "./baseline-schema.ts";
import { entryFor, isScenario, keyOf, type Miss, missesOf, partOf } from "./failures.ts";
import type { InvariantResult, Item, Results } from "./schema.ts";

/** Enough to show that a habit has gone, and few enough to read. */
const SEEN_IN = 5;

export interface Update {
  entry: BaselineEntry;
  /** The earlier entries whose place and comments it takes. */
  was: BaselineEntry[];
}

/** Adds the report's misses and drops what it disproves. Entries of which it says nothing stay as they are. */
export function updateEntries(earlier: BaselineEntry[], report: Results, list: "scenarios" | "invariants"): Update[] {
  const listingsOf = listingsFrom(earlier, report.scenarios);
  const items = report[list].map((item) => ({ item, listings: listingsOf(item) }));
  const touched = new Set(items.flatMap(({ listings }) => listings.map(({ was }) => was)));
  const updates = [
    ...items.flatMap(({ item, listings }) => updateItem(item, listings)),
    ...earlier.filter((entry) => !touched.has(entry)).map((entry) => ({ entry, was: [entry] })),
  ];
  return Object.entries(groupBy(updates, ({ entry }) => identityOf(entry)))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([, [first, ...twins]]) => (first ? joined(first, twins) : []));
}

export function identityOf(entry: BaselineEntry): string {
  return [entry.id, partOf(entry), entry.signature.replace(/\s+/g, " ").trim()].join("\n");
}

function updateItem(item: Item, listings: Listing[]): Update[] {
  const misses = missesOf(item).filter(({ kind }) => kind !== "not-started");
  const unused = listings.filter(({ entry }) => !misses.some((miss) => lists(entry, miss)));
  const passedOn = new Set<Listing>();

  const updates = Object.values(groupBy(misses, keyOf)).flatMap((same): Update[] => {
    const [miss] = same;
    if (!miss) return [];
    const own = listings.filter(({ entry }) => lists(entry, miss));
    const sources = own.length > 0 ? own : unused.filter((listing) => mayHaveMeant(listing, miss));
    for (const source of sources) passedOn.add(source);
    const { entry, was } = joined(
      { entry: entryFor(item, miss), was: [] },
      sources.map(({ entry, was }) => ({ entry, was: [was] })),
    );
    return [{ entry: isScenario(item) ? entry : { ...entry, seenIn: seenInOf(item, same, own) }, was }];
  });
  const kept = unused.filter((listing) => !passedOn.has(listing) && !isDisproved(listing.entry, item));
  return [...updates, ...kept.map(({ entry, was }) => ({ entry, was: [was] }))];
}

/** An old entry that could not be bound passes its link and note on to each miss that it may have been about. */
function mayHaveMeant({ entry, candidates }: Listing, miss: Miss): boolean {
  if (!entry.signatureVersion) return false;
  if (candidates.length > 0) return candidates.some((candidate) => keyOf(candidate) === keyOf(miss));
  return (entry.check ?? miss.part) === miss.part;
}

function seenInOf({ reach, checkedIn }: InvariantResult, misses: Miss[], own: Listing[]): string[] {
  const seen = uniq(misses.flatMap(({ scenario }) => scenario ?? [])).sort();
  const before = own.flatMap(({ entry }) => entry.seenIn ?? []);
  if (reach !== "scenario")
    return uniq([...before.filter((id) => !checkedIn.includes(id)), ...seen])
      .slice(0, SEEN_IN)
      .sort();
  const intermittent = own.some(({ entry }) => entry.intermittent);
  return uniq([...before.filter((id) => intermittent || !checkedIn.includes(id)), ...seen]).sort();
}

/** One entry has room for one link, so any further one goes into its note. */
function joined(first: Update, others: Update[]): Update {
  const entries = [first, ...others].map(({ entry }) => entry);
  const [link, ...links] = uniq(entries.flatMap(({ link }) => link ?? []));
  const notes = uniq([...entries.flatMap(({ note }) => note ?? []), ...links]);
  const note = notes.filter((each) => !notes.some((other) => other !== each && other.includes(each))).join("; ");
  const intermittent = entries.some((entry) => entry.intermittent) || first.entry.intermittent;
  return {
    entry: { ...first.entry, link, note: note || undefined, intermittent },
    was: [first, ...others].flatMap(({ was }) => was),
  };
}
