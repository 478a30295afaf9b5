// Text to values as kubectl reads them, within limits. No message quotes the text, which may hold credentials.
// js-yaml, because like go-yaml it takes quoted text and brackets that go on with too little indentation.
import { isPlainObject } from "es-toolkit";
import { type LoadOptions, loadAll, YAMLException } from "js-yaml";
import { UsageError } from "../util/errors.ts";
import { KUBERNETES_SCHEMA, MERGE_MARK } from "./yaml-schema.ts";

const MAX_DEPTH = 100;
const MAX_ALIASED_BYTES = 8 * 1024 * 1024;
const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep`;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}]/g;

type Refuse = (problem: string) => never;

/** The documents of a YAML stream, or of JSON objects that follow one another. An empty document is null. */
export function parseDocuments(text: string, source: string): unknown[] {
  const refuse = refusing(source);
  // Files that were joined keep their byte order marks.
  const clean = text.replace(/\r\n?/g, "\n").replace(/^\uFEFF/gm, "");
  const { documents, end } = leadingJson(clean);
  let line = clean.slice(0, end).split("\n").length - 1;
  // kubectl cuts at these lines before it parses, so an anchor holds only within its document.
  for (const part of clean.slice(end).split(/^---[ \t]*(?:#.*)?$/m)) {
    if (/^---/m.test(part)) refuse("has more than a comment after ---, which kubectl refuses");
    documents.push(firstYaml(part, line, refuse));
    line += part.split("\n").length - 1;
  }
  return finished(documents, text, refuse);
}

/** The first document alone, which is all that is read of a kubeconfig. */
export function parseFirstDocument(text: string, source: string): unknown {
  const refuse = refusing(source);
  return finished([firstYaml(text, 0, refuse)], text, refuse)[0];
}

function refusing(source: string): Refuse {
  return (problem) => {
    throw new UsageError(`${source} ${problem}`);
  };
}

/** What follows them may be YAML, which can start with a brace too. */
function leadingJson(text: string): { documents: unknown[]; end: number } {
  const documents: unknown[] = [];
  let [end, depth] = [0, 0];
  for (const { 0: token, index } of text.matchAll(JSON_TOKEN)) {
    if (token === "{") depth++;
    if (token !== "}" || --depth > 0) continue;
    try {
      documents.push(JSON.parse(text.slice(end, index + 1)));
    } catch {
      break;
    }
    end = index + 1;
  }
  return { documents, end };
}

function firstYaml(text: string, linesBefore: number, refuse: Refuse): unknown {
  // With `json`, the last of two equal keys counts. The library's depth also counts the document and a scalar.
  const options = { schema: KUBERNETES_SCHEMA, json: true, maxDepth: MAX_DEPTH + 2 } as LoadOptions;
  try {
    return loadAll(text, null, options)[0] ?? null;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    if (error.reason.includes("maxDepth")) refuse(TOO_DEEP);
    const fault = error.reason.replace(/[^a-zA-Z ,;-].*/s, "").trim();
    const { line = 0, column = 0 } = error.mark ?? {};
    return refuse(`is not valid YAML or JSON at line ${linesBefore + line + 1}, column ${column + 1} (${fault})`);
  }
}

function finished(documents: unknown[], text: string, refuse: Refuse): unknown[] {
  // Aliases can make a value much larger than its text, or circular.
  let room = text.length + MAX_ALIASED_BYTES;
  const measure = (value: unknown, depth: number): void => {
    room -= typeof value === "string" ? value.length : 1;
    if (room < 0) refuse("grows by more than 8 MiB once its aliases are expanded");
    if (typeof value !== "object" || value === null) return;
    if (depth > MAX_DEPTH) refuse(TOO_DEEP);
    for (const child of Object.values(value)) measure(child, depth + 1);
  };
  measure(documents, 0);
  return documents.map((document) => expanded(document, refuse));
}

/** A copy in which merges are done and no two places share a value. */
function expanded(value: unknown, refuse: Refuse): unknown {
  if (Array.isArray(value)) return value.map((item) => expanded(item, refuse));
  if (Number.isNaN(value)) refuse("holds .inf or .nan, which JSON cannot carry; put it in quotes");
  if (typeof value === "string" && value.startsWith(MERGE_MARK)) return "<<";
  if (!isPlainObject(value)) return value;
  if ("[object Object]" in value) refuse("has a map as a key, as a {{ template }} has before it is rendered");

  const entries = Object.entries(value).flatMap(([key, written]): [string, unknown][] => {
    const child = expanded(written, refuse);
    if (!key.startsWith(MERGE_MARK)) return [[key, child]];
    const maps = [child].flat().reverse();
    return maps.every(isPlainObject) ? maps.flatMap(Object.entries) : refuse("has a merge key that refers to no map");
  });
  // JavaScript lists whole numbers first wherever they stood, and keys usually stand after a merge.
  const numbered = entries.slice(0, Object.keys(value).filter((key) => /^(0|[1-9]\d{0,8})$/.test(key)).length);
  return Object.fromEntries([...entries, ...numbered]);
}
