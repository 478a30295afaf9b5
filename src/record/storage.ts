// A record as JSON lines: a header, and then an entry on each line.

import jsonPatch, { type Operation } from "fast-json-patch";
import type { KubeObject } from "../kube/objects.ts";
import type { Entry, ObjectChange } from "./entries.ts";

const HEADER = JSON.stringify({ format: "func-conformance record", schemaVersion: 1 });

/** An object's first version is stored whole, and each later one as a JSON patch to the one before. */
type StoredChange = Omit<ObjectChange, "object" | "previous"> &
  ({ object: KubeObject } | { uid: string; patch: Operation[] });
type Stored = Exclude<Entry, ObjectChange> | StoredChange;

/** `clean` gets each stored entry, and returns its line. */
export function encodeRecord(entries: Entry[], clean: (entry: Stored) => string = JSON.stringify): string {
  const known = new Map<string, KubeObject>();
  const stored = (entry: Entry): Stored => {
    if (entry.source !== "object") return entry;
    const { object, previous: _previous, ...rest } = entry;
    const { uid = "" } = object.metadata;
    const before = known.get(uid);
    known.set(uid, object);
    return before ? { ...rest, uid, patch: jsonPatch.compare(before, object) } : { ...rest, object };
  };
  return `${[HEADER, ...entries.map((entry) => clean(stored(entry)))].join("\n")}\n`;
}

/** Throws if the text is no record of this version. */
export function decodeRecord(text: string): Entry[] {
  const [header, ...lines] = text.split(/\r?\n/).filter(Boolean);
  if (header === undefined) return [];
  if (header !== HEADER) throw new Error("its first line is not the header of a record of version 1");
  const known = new Map<string, KubeObject>();
  return lines.map((line): Entry => {
    const entry: Stored = JSON.parse(line);
    if (entry.source !== "object") return entry;
    const { source, time, type } = entry;
    const uid = "uid" in entry ? entry.uid : (entry.object.metadata.uid ?? "");
    const previous = known.get(uid);
    const object =
      "object" in entry
        ? entry.object
        : previous && jsonPatch.applyPatch(previous, entry.patch, false, false).newDocument;
    if (!object) throw new Error(`it changes the object ${uid}, of which it holds no first version`);
    known.set(uid, object);
    return { source, time, type, object, previous };
  });
}
