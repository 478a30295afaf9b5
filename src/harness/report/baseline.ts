import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { Document, isMap, isNode, isSeq, parseAllDocuments, visit, YAMLSeq } from "yaml";
import { messageOf, UsageError } from "../../process/errors.ts";
import { readInput, refuseDeepNesting } from "../input-file.ts";
import { featuresToPin } from "./features.ts";
import { validate, writeAtomically } from "./files.ts";
import { entriesFor, isDisproved } from "./judge.ts";
import { type Baseline, type BaselineEntry, baselineSchema, type Results, type Status } from "./schema.ts";
import { covers } from "./signature.ts";
import { cut, groupBy, printable } from "./text.ts";

const LIMIT_KIB = 1024;
/** Enough to show that a violation has gone, and few enough to read. */
const SEEN_IN = 5;

export async function readBaseline(file: string): Promise<Baseline> {
  if (!existsSync(file)) throw new UsageError(`the baseline ${file} does not exist; --write-baseline makes one`);
  return parseBaseline(await readInput(file, LIMIT_KIB), file).baseline;
}

export function parseBaseline(text: string, file: string): { baseline: Baseline; document: Document } {
  const { document, value } = parseYaml(text.replace(/\r\n?/g, "\n"), file);
  const { features, scenarios, invariants } = validate(baselineSchema, value, file, "a baseline");
  return {
    baseline: { file, features: features ?? undefined, scenarios: scenarios ?? [], invariants: invariants ?? [] },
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
    return { document, value: document.toJS() };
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

  const scenarios = report.scenarios.map(({ id, status, attempts }) => ({
    id,
    status,
    checkedIn: [],
    failures: attempts.flatMap(({ signature }) => (signature && status !== "error" ? { id, signature } : [])),
  }));
  const invariants = report.invariants.map(({ id, status, checkedIn, violations }) => ({
    id,
    status,
    checkedIn,
    failures: [...groupBy(violations, ({ signature }) => signature)].map(([signature, group]) => {
      const seenIn = group.map(({ scenario }) => scenario).sort();
      return { id, signature, seenIn: seenIn.slice(0, SEEN_IN) };
    }),
  }));

  const pinned = replaced?.baseline.features ?? previous?.features;
  const features = report.features ? featuresToPin(report.features, pinned) : pinned;
  if (features && !isDeepStrictEqual(features, replaced?.baseline.features)) {
    document.set("features", document.createNode(features));
  }
  setEntries(document, "scenarios", update(earlier("scenarios"), scenarios));
  setEntries(document, "invariants", update(earlier("invariants"), invariants));
  await writeAtomically({ [file]: document.toString({ lineWidth: 0, flowCollectionPadding: false }) });
}

interface Outcome {
  id: string;
  status: Status;
  checkedIn: string[];
  failures: BaselineEntry[];
}

function update(earlier: BaselineEntry[], outcomes: Outcome[]): BaselineEntry[] {
  const obsolete = outcomes
    .filter(({ status }) => status !== "skipped" && status !== "error")
    .flatMap(({ id, checkedIn, failures }) =>
      entriesFor({ id }, earlier).filter(
        (entry) =>
          isDisproved(entry, checkedIn) && !failures.some(({ signature }) => covers(entry.signature, signature)),
      ),
    );
  const asListed = (failure: BaselineEntry): BaselineEntry => {
    const listed = entriesFor(failure, earlier).find(({ signature }) => covers(signature, failure.signature));
    return { ...failure, signature: (listed ?? failure).signature };
  };
  const failures = outcomes.flatMap((outcome) => outcome.failures).map(asListed);
  const wanted = [...earlier.filter((entry) => !obsolete.includes(entry)), ...failures];
  return [...groupBy(wanted, keyOf)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, same]) => Object.assign({}, ...same.toReversed()));
}

function keyOf({ id, signature }: BaselineEntry): string {
  return `${id} ${signature}`;
}

function emptyBaseline(): Document {
  const document = new Document({ schemaVersion: 1 });
  document.commentBefore =
    " Known failures, for `func-conformance run --baseline`. An entry may have a link and a note.";
  return document;
}

/** Reuses the nodes of entries that stay, because comments hang on them. */
function setEntries(document: Document, key: string, entries: BaselineEntry[]): void {
  // An alias would be left dangling if the entry with its anchor went or moved.
  visit(document, { Alias: (_, alias) => document.createNode(alias.toJS(document)) });
  const old = document.get(key);
  const list = isSeq(old) ? old : new YAMLSeq();
  const [first] = list.items;
  // The parser gives the first entry's comment to the list.
  if (isNode(first) && list.commentBefore) [first.commentBefore, list.commentBefore] = [list.commentBefore, undefined];
  const nodes = new Map(list.items.filter(isMap).map((node) => [keyOf(node.toJSON()), node]));

  list.flow = entries.length === 0;
  list.items = entries.map((entry) => {
    const node = nodes.get(keyOf(entry)) ?? document.createNode({ id: entry.id, signature: entry.signature });
    for (const [field, value] of Object.entries(entry)) {
      if (!node.has(field)) node.set(field, document.createNode(value, { flow: true }));
    }
    return node;
  });
  document.set(key, list);
}
