import { CST, type Document, isMap, isSeq, LineCounter, Parser, parseAllDocuments, Scalar, stringify } from "yaml";
import { isOlderThan, migrate, sectionAt } from "./migrate.ts";
import { type FuncYaml, fileSchema, inOneShape } from "./schema.ts";

export const MAX_BYTES = 256 * 1024;
const MAX_DEPTH = 32;
const MAX_ALIASES = 100;

/** A variable, a label, a volume or a subscription. */
export interface Entry {
  [key: string]: string | boolean | Entry | undefined;
}

/** New values by dotted path in the 0.36.0 layout, such as `deploy.namespace`. `undefined` removes a key. */
export type Edits = Record<string, string | boolean | Entry[] | undefined>;

/** Reads the text of a func.yaml of any specVersion. An error names the key or line, and never quotes a value. */
export function parseFuncYaml(text: string): FuncYaml {
  const written = withoutBlanks(open(text).toJS({ maxAliasCount: MAX_ALIASES }));
  const result = fileSchema.safeParse(written);
  if (result.success) return inOneShape(result.data, droppedKeys(written, result.data));
  const faults = result.error.issues.slice(0, 5).map(({ path, message }) => `${path.join(".")}: ${message}`);
  throw new Error(faults.join("; "));
}

/** The text with the edits made. Comments, unknown keys and line ends are kept. */
export function editFuncYaml(text: string, edits: Edits): string {
  const document = open(text);
  const hasSource = !isOlderThan(document, "0.37.0") || document.hasIn(["build", "source"]);
  for (const [dotted, value] of Object.entries(edits)) {
    const renamed = dotted.replace("build.git.contextDir", "build.source.dir").replace("build.git.", "build.source.");
    const path = (hasSource ? renamed : dotted).split(".");
    const key = path.pop() as string;
    if (value === undefined) {
      if (document.hasIn([...path, key])) document.deleteIn([...path, key]);
    } else if (Array.isArray(value)) setEntries(document, path, key, value);
    else setScalar(sectionAt(document, path), key, value);
  }
  const indentSeq = !/^( *)[\w.]+:\s*\n\1- /m.test(text);
  const edited = document.toString({ lineWidth: 0, indentSeq, flowCollectionPadding: false });
  return text.includes("\r\n") ? edited.replaceAll("\n", "\r\n") : edited;
}

/** Reads another of func's settings files, with the same limits. Every scalar is text, and an empty file has no keys. */
export function parseSettings(text: string): unknown {
  return withoutBlanks(onlyDocument(text)?.toJS({ maxAliasCount: MAX_ALIASES }) ?? {});
}

function droppedKeys(written: unknown, read: unknown, prefix = ""): string[] {
  if (typeof written !== "object" || typeof read !== "object" || !written || !read) return [];
  return Object.entries(written).flatMap(([key, value]) =>
    Object.hasOwn(read, key) ? droppedKeys(value, Reflect.get(read, key), `${prefix}${key}.`) : [prefix + key],
  );
}

function open(raw: string): Document {
  const document = onlyDocument(raw);
  if (!document || !isMap(document.contents)) throw new Error("expected a mapping with a name and a runtime");
  migrate(document);
  return document;
}

function onlyDocument(raw: string): Document | undefined {
  if (Buffer.byteLength(raw) > MAX_BYTES) throw new Error(`larger than ${MAX_BYTES / 1024} KiB`);
  const text = raw.replace(/\r\n?/g, "\n");
  refuseDeepNesting(text);
  const lineCounter = new LineCounter();
  const options = { schema: "failsafe", merge: true, prettyErrors: false, logLevel: "error", lineCounter } as const;
  const documents = parseAllDocuments(text, { ...options, customTags: ["null"] });
  const error = documents.flatMap(({ errors }) => errors)[0];
  if (error) {
    const fault =
      error.code === "MULTILINE_IMPLICIT_KEY"
        ? "expected a key, a colon and a plain space"
        : error.code.toLowerCase().replaceAll("_", " ");
    throw new Error(`not valid YAML at line ${lineCounter.linePos(error.pos[0]).line} (${fault})`);
  }
  const [document, ...more] = documents.filter(({ contents }) => contents && (contents as Scalar).value !== null);
  if (more.length > 0) throw new Error("holds several documents; expected one");
  return document;
}

// Building the document recurses, so the depth is checked while the text is still a list of tokens.
function refuseDeepNesting(text: string): void {
  const refuse = (): never => {
    throw new Error(`nested more than ${MAX_DEPTH} levels deep`);
  };
  try {
    for (const token of new Parser().parse(text)) {
      if (token.type === "document") CST.visit(token, (_, path) => (path.length > MAX_DEPTH ? refuse() : undefined));
    }
  } catch {
    refuse();
  }
}

/** Upstream writes `key: ""` and `key: null` for what is unset. Only a variable, label or annotation may be empty. */
function withoutBlanks(value: unknown, parent = "", depth = 0): unknown {
  if (depth > MAX_DEPTH) throw new Error(`nested more than ${MAX_DEPTH} levels deep`);
  if (Array.isArray(value)) return value.map((item) => withoutBlanks(item, parent, depth + 1));
  if (typeof value !== "object" || value === null) return value;
  const kept = Object.entries(value).flatMap(([key, item]) => {
    if (parent === "annotations") return [[key, item ?? ""]];
    return item === null || (item === "" && key !== "value") ? [] : [[key, withoutBlanks(item, key, depth + 1)]];
  });
  return Object.fromEntries(kept);
}

type Section = ReturnType<typeof sectionAt>;

function setScalar(section: Section, key: string, value: string | boolean): void {
  const old = section.get(key, true);
  if (old?.value === String(value)) return;
  const scalar = new Scalar(String(value));
  // Every scalar is text to this document, so it would not quote what other readers take for a number or a boolean.
  if (typeof value === "string" && stringify(value, { version: "1.1", lineWidth: 0 }) !== `${value}\n`) {
    scalar.type = "QUOTE_DOUBLE";
  }
  if (old?.comment) scalar.comment = old.comment;
  section.set(key, scalar);
}

/** Entries that stay keep their nodes, and so their comments. */
function setEntries(document: Document, path: string[], key: string, entries: Entry[]): void {
  const section = sectionAt(document, path);
  const old = section.get(key, true) as unknown;
  const sequence = isSeq(old) ? old : document.createNode([]);
  const unused = new Set((sequence.items as unknown[]).filter(isMap));
  if (unused.size === 0) sequence.flow = false;
  (sequence.items as unknown[]) = entries.map((entry) => {
    const id = ["name", "key", "path"].find((field) => entry[field]) ?? "value";
    const same = [...unused].find((node) => node.get(id) === entry[id]);
    if (same) unused.delete(same);
    return filled(document, same, entry);
  });
  section.set(key, sequence);
}

function filled(document: Document, old: unknown, entry: Entry): Section {
  const node = (isMap(old) ? old : document.createNode({})) as Section;
  for (const [key, value] of Object.entries(entry)) {
    if (typeof value === "object") node.set(key, filled(document, node.get(key), value) as never);
    else if (value !== undefined) setScalar(node, key, value);
  }
  return node;
}
