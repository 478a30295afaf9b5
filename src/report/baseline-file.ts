// A baseline as a YAML file, whose comments outlive a rewrite.

import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { Document, isMap, isNode, isSeq, parseAllDocuments, visit, YAMLMap, YAMLSeq } from "yaml";
import { USUAL_RUNTIME } from "../contract/runtimes.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { validate, writeAtomically } from "../util/files.ts";
import { readInput, refuseDeepNesting } from "../util/input-file.ts";
import { cut, printable } from "../util/text.ts";
import { refuseOtherRuntime } from "../verdict/baseline.ts";
import { type Baseline, baselineSchema } from "../verdict/baseline-schema.ts";
import { identityOf, type Update, updateEntries } from "../verdict/baseline-update.ts";
import { featuresToPin } from "../verdict/features.ts";
import { baselineFromVersion1, isVersion1 } from "../verdict/migration/formats.ts";
import type { Results } from "../verdict/schema.ts";

const LIMIT_KIB = 1024;
/** In the order in which they are written. */
const FIELDS = [
  "id",
  "check",
  "place",
  "signature",
  "signatureVersion",
  "seenIn",
  "link",
  "note",
  "intermittent",
] as const;

export async function readBaseline(file: string): Promise<Baseline> {
  if (!existsSync(file)) throw new UsageError(`the baseline ${file} does not exist; --write-baseline makes one`);
  return parseBaseline(await readInput(file, LIMIT_KIB), file).baseline;
}

export function parseBaseline(text: string, file: string): { baseline: Baseline; document: Document } {
  const { document, value } = parseYaml(text.replace(/\r\n?/g, "\n"), file);
  const current = isVersion1(value) ? validate(baselineFromVersion1, value, file, "a baseline") : value;
  const { runtime, funcUtils, features, scenarios, invariants } = validate(baselineSchema, current, file, "a baseline");
  return {
    baseline: {
      file,
      runtime,
      funcUtils,
      features: features ?? undefined,
      scenarios: scenarios ?? [],
      invariants: invariants ?? [],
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
    if (!document) throw new Error("it is empty; one with no known failures is the line `schemaVersion: 2`");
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
  if (replaced) refuseOtherRuntime(replaced.baseline, report.runtime);
  const document = replaced?.document ?? emptyBaseline();
  const pinned = replaced?.baseline.features ?? previous?.features;
  const features = report.features ? featuresToPin(report.features, pinned) : pinned;
  if (features && !isDeepStrictEqual(features, replaced?.baseline.features)) {
    setNearTop(document, "features", features);
  }
  if (report.runtime && report.runtime !== USUAL_RUNTIME) setNearTop(document, "runtime", report.runtime);
  if (report.subjects.funcUtils) setNearTop(document, "funcUtils", report.subjects.funcUtils);
  document.set("schemaVersion", 2);
  setNearTop(document, "signatureVersion", 3);
  // An alias would be left dangling if the entry with its anchor went or moved.
  visit(document, { Alias: (_, alias) => document.createNode(alias.toJS(document)) });
  for (const list of ["scenarios", "invariants"] as const) {
    const own = replaced?.baseline[list] ?? [];
    // The run may have been judged by this very file, before an earlier rewrite or an edit.
    const others = replaced && previous?.file === file ? [] : (previous?.[list] ?? []);
    setEntries(document, list, updateEntries([...own, ...others], report, list));
  }
  await writeAtomically({ [file]: document.toString({ lineWidth: 0, flowCollectionPadding: false }) });
}

function emptyBaseline(): Document {
  const document = new Document({ schemaVersion: 2 });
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
function setEntries(document: Document, key: string, updates: Update[]): void {
  const old = document.get(key);
  const list = isSeq(old) ? old : new YAMLSeq();
  const [first] = list.items;
  // The parser gives the first entry's comment to the list.
  if (isNode(first) && list.commentBefore) [first.commentBefore, list.commentBefore] = [list.commentBefore, undefined];
  const unused = new Map(list.items.filter(isMap).map((node) => [identityOf(node.toJSON()), node]));

  list.flow = updates.length === 0;
  list.items = updates.map(({ entry, was }) => {
    const identities = [...new Set(was.map(identityOf))];
    const [node = new YAMLMap(), ...merged] = identities.flatMap((identity) => unused.get(identity) ?? []);
    for (const identity of identities) unused.delete(identity);
    node.commentBefore = [node, ...merged].flatMap(({ commentBefore }) => commentBefore ?? []).join("\n") || undefined;

    const before = node.toJSON();
    for (const field of FIELDS) {
      const value = entry[field];
      if (value === undefined) node.delete(field);
      else if (isDeepStrictEqual(value, before[field])) continue;
      else {
        const comment = (node.get(field, true) as { comment?: string } | undefined)?.comment;
        node.set(field, Object.assign(document.createNode(value, { flow: true }), { comment }));
      }
    }
    const rank = ({ key }: { key: unknown }): number => FIELDS.indexOf(String(key) as (typeof FIELDS)[number]);
    node.items.sort((a, b) => rank(a) - rank(b));
    return node;
  });
  document.set(key, list);
}
