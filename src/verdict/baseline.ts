import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { Document, isMap, isNode, isSeq, parseAllDocuments, visit, type YAMLMap, YAMLSeq } from "yaml";
import { didNotStart } from "../contract/failure.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { validate, writeAtomically } from "../util/files.ts";
import { readInput, refuseDeepNesting } from "../util/input-file.ts";
import { cut, groupBy, printable } from "../util/text.ts";
import { excusesFor, type Signed } from "./excuses.ts";
import { featuresToPin } from "./features.ts";
import { entriesFor, isDisproved } from "./judge.ts";
import { type Baseline, type BaselineEntry, baselineSchema, type Results } from "./schema.ts";

const LIMIT_KIB = 1024;
/** Enough to show that a violation has gone, and few enough to read. */
const SEEN_IN = 5;

export async function readBaseline(file: string): Promise<Baseline> {
  if (!existsSync(file)) throw new UsageError(`the baseline ${file} does not exist; --write-baseline makes one`);
  return parseBaseline(await readInput(file, LIMIT_KIB), file).baseline;
}

export function parseBaseline(text: string, file: string): { baseline: Baseline; document: Document } {
  const { document, value } = parseYaml(text.replace(/\r\n?/g, "\n"), file);
  const { signatureVersion = 1, features, ...lists } = validate(baselineSchema, value, file, "a baseline");
  const entries = (key: "scenarios" | "invariants"): BaselineEntry[] =>
    (lists[key] ?? []).map((entry) => ({ ...entry, signatureVersion: entry.signatureVersion ?? signatureVersion }));
  return {
    baseline: {
      file,
      features: features ?? undefined,
      scenarios: entries("scenarios"),
      invariants: entries("invariants"),
    },
    document,
  };
}

function parseYaml(text: string, file: string): { document: Document; value: unknown } {
  try {
    refuseDeepNesting(text);
    const all = parseAllDocuments(text, { logLevel: "silent" });
    const [fault] = all.flatMap(({ errors }) => errors);
    if (fault) throw fault;
    const [document, ...others] = all.filter((each) => each.toJS() !== null);
    if (!document) throw new Error("it is empty; one with no known failures is the line `schemaVersion: 1`");
    if (others.length > 0) throw new Error(`it holds ${others.length + 1} YAML documents, and a baseline is one`);
    // A note or link that was left blank is one that is not there.
    const reviver = (key: unknown, value: unknown): unknown =>
      value === null && (key === "note" || key === "link") ? undefined : value;
    return { document, value: document.toJS({ reviver }) };
  } catch (error) {
    throw new UsageError(`${file} is not a baseline: ${cut(printable(messageOf(error)), 600)}`);
  }
}

/**
 * Lists the report's failures. Entries of `previous`, and of the file being replaced, keep their links, notes and
 * comments while they hold, and stay untouched where this run says nothing about them.
 */
export async function writeBaseline(file: string, report: Results, previous?: Baseline): Promise<void> {
  if (report.error !== undefined) throw new Error(`${file} was not written, because the run did not finish`);
  const text = existsSync(file) ? await readInput(file, LIMIT_KIB) : "";
  const replaced = text.trim() ? parseBaseline(text, file) : undefined;
  const document = replaced?.document ?? emptyBaseline();
  const earlier = (key: "scenarios" | "invariants"): BaselineEntry[] => [
    ...(replaced?.baseline[key] ?? []),
    ...(previous?.[key] ?? []),
  ];

  // A subject that does not start says nothing about any entry.
  const scenarios = report.scenarios
    .filter(({ status, attempts }) => status !== "skipped" && status !== "error" && !attempts.some(didNotStart))
    .map(({ id, attempts }) => ({ id, checkedIn: [], failures: attempts.filter(({ status }) => status === "failed") }));
  const invariants = report.invariants
    .filter(({ status }) => status !== "skipped")
    .map(({ id, checkedIn, violations }) => ({ id, checkedIn, failures: violations }));

  const pinned = replaced?.baseline.features ?? previous?.features;
  const features = report.features ? featuresToPin(report.features, pinned) : pinned;
  if (features && !isDeepStrictEqual(features, replaced?.baseline.features)) {
    setNearTop(document, "features", features);
  }
  setNearTop(document, "signatureVersion", 2);
  setEntries(document, "scenarios", update(earlier("scenarios"), scenarios));
  setEntries(document, "invariants", update(earlier("invariants"), invariants));
  await writeAtomically({ [file]: document.toString({ lineWidth: 0, flowCollectionPadding: false }) });
}

interface Outcome {
  id: string;
  checkedIn: string[];
  failures: (Signed & { scenario?: string })[];
}

/** An entry to write, and the one whose place and comments it takes. */
interface Listing {
  entry: BaselineEntry;
  was: BaselineEntry;
}

function update(earlier: BaselineEntry[], outcomes: Outcome[]): Listing[] {
  const obsolete = new Set<BaselineEntry>();
  const listings = outcomes.flatMap(({ id, checkedIn, failures }) => {
    const entries = entriesFor({ id }, earlier);
    const excuses = excusesFor(failures, entries);
    const used = new Set([...excuses.values()].map(({ entry }) => keyOf(entry)));
    for (const entry of entries) {
      // One that was used is listed again below, with the signature of this run.
      const intermittent = entry.intermittent && !used.has(keyOf(entry));
      if (isDisproved({ ...entry, intermittent }, checkedIn)) obsolete.add(entry);
    }
    return [...groupBy(failures, ({ signature = "" }) => signature)].flatMap(([signature, same]): Listing[] => {
      const [failure] = same;
      if (!failure || !signature) return [];
      const seenIn = same
        .flatMap(({ scenario }) => scenario ?? [])
        .sort()
        .slice(0, SEEN_IN);
      const signed: BaselineEntry = { id, signature, signatureVersion: failure.wording === undefined ? 1 : 2 };
      const was = excuses.get(failure)?.entry ?? signed;
      const notes = entries.filter((entry) => keyOf(entry) === keyOf(was)).toReversed();
      return [{ entry: Object.assign(seenIn.length > 0 ? { seenIn } : {}, ...notes, signed), was }];
    });
  });
  const kept = earlier.filter((entry) => !obsolete.has(entry)).map((entry) => ({ entry, was: entry }));
  return [...groupBy([...listings, ...kept], ({ entry }) => keyOf(entry))]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([, same]) => {
      const entry = Object.assign({}, ...same.map((each) => each.entry).toReversed());
      return same[0] ? { entry, was: same[0].was } : [];
    });
}

function keyOf({ id, signature }: BaselineEntry): string {
  return `${id} ${signature.replace(/\s+/g, " ").trim()}`;
}

function emptyBaseline(): Document {
  const document = new Document({ schemaVersion: 1 });
  document.commentBefore =
    " Known failures, for `func-conformance run --baseline`. An entry may have a link and a note.";
  return document;
}

/** A new key goes under the first, above the long lists. */
function setNearTop(document: Document, key: string, value: unknown): void {
  if (document.has(key) || !isMap(document.contents)) document.set(key, document.createNode(value));
  else document.contents.items.splice(1, 0, document.createPair(key, value));
}

/** Reuses the nodes of entries that stay, because comments hang on them. */
function setEntries(document: Document, key: string, listings: Listing[]): void {
  // An alias would be left dangling if the entry with its anchor went or moved.
  visit(document, { Alias: (_, alias) => document.createNode(alias.toJS(document)) });
  const old = document.get(key);
  const list = isSeq(old) ? old : new YAMLSeq();
  const [first] = list.items;
  // The parser gives the first entry's comment to the list.
  if (isNode(first) && list.commentBefore) [first.commentBefore, list.commentBefore] = [list.commentBefore, undefined];
  const nodes = new Map(list.items.filter(isMap).map((node) => [keyOf(node.toJSON()), node]));

  list.flow = listings.length === 0;
  list.items = listings.map(({ entry: { id, signature, signatureVersion = 1, ...rest }, was }) => {
    const node = (nodes.get(keyOf(was))?.clone() as YAMLMap | undefined) ?? document.createNode({ id, signature });
    if (signature !== was.signature) node.set("signature", document.createNode(signature));
    if (signatureVersion === 1) node.set("signatureVersion", 1);
    else node.delete("signatureVersion");
    for (const [field, value] of Object.entries(rest)) {
      if (!node.has(field)) node.set(field, document.createNode(value, { flow: true }));
    }
    return node;
  });
  document.set(key, list);
}
