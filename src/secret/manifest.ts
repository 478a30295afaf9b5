// Finds the manifests among parsed documents, and checks the shape of the fields that are read.
import { isRecord } from "../credentials/encoding.ts";
import { DOCUMENT_KEYS, type RegistrySecret } from "../credentials/secret.ts";
import { UsageError } from "../util/errors.ts";

export type Fields = Record<string, unknown>;

export interface InputSecret extends RegistrySecret {
  metadata: {
    name?: string | undefined;
    generateName?: string | undefined;
    namespace?: string | undefined;
    labels?: Record<string, string> | undefined;
    annotations?: Record<string, string> | undefined;
    ownerReferences?: unknown;
    finalizers?: unknown;
  };
  /** Fields of the metadata as written that Kubernetes does not know. */
  unknownMetadata?: string[];
  immutable?: boolean;
  /** Why the API server would refuse the manifest as it was written, although its meaning is clear. */
  flaw?: string | undefined;
}

/** What the API server sets, and so does not belong in a manifest. */
const SERVER_FIELDS = /^(uid|resourceVersion|generation|managedFields|selfLink|(creation|deletion)\w+)$/;

/** Opens Lists and arrays. */
export function manifestsIn(value: unknown, impliedKind?: string): Fields[] {
  if (Array.isArray(value)) return value.flatMap((item) => manifestsIn(item, impliedKind));
  if (!isRecord(value)) return [];
  const kind = value.kind ?? impliedKind;
  // The items of a SecretList have no kind of their own.
  if (typeof kind === "string" && kind.endsWith("List")) return manifestsIn(value.items, kind.slice(0, -4));
  return [{ ...value, kind }];
}

export function isSecret({ kind, apiVersion }: Fields): boolean {
  return kind === "Secret" && !(typeof apiVersion === "string" && apiVersion.includes("/"));
}

export function toSecret(manifest: Fields, source: string): InputSecret {
  const wrong = (field: string, wanted: string): never => {
    const name = isRecord(manifest.metadata) && manifest.metadata.name;
    throw new UsageError(
      `${source}: in ${typeof name === "string" ? `Secret ${printable(name)}` : "a Secret"}, ${field} must be ${wanted}`,
    );
  };
  const map = (value: unknown, field: string): Fields | undefined =>
    value === undefined || value === null ? undefined : isRecord(value) ? value : wrong(field, "a map");
  const text = (value: unknown, field: string): string | undefined =>
    value === undefined || value === null
      ? undefined
      : typeof value === "string"
        ? value
        : wrong(field, "a string, in quotes");
  const textMap = (value: unknown, field: string): Record<string, string> | undefined => {
    const entries = Object.entries(map(value, field) ?? {});
    if (entries.length === 0) return undefined;
    return Object.fromEntries(entries.map(([key, item]) => [key, text(item, `each value in ${field}`) ?? ""]));
  };

  const metadata = map(manifest.metadata, "metadata") ?? {};
  const { data, stringData, flaw } = placeDocuments(map(manifest.data, "data"), map(manifest.stringData, "stringData"));
  const known = {
    name: text(metadata.name, "metadata.name"),
    generateName: text(metadata.generateName, "metadata.generateName"),
    namespace: text(metadata.namespace, "metadata.namespace"),
    labels: textMap(metadata.labels, "metadata.labels"),
    annotations: textMap(metadata.annotations, "metadata.annotations"),
    ownerReferences: metadata.ownerReferences,
    finalizers: metadata.finalizers,
  };
  return {
    metadata: known,
    unknownMetadata: Object.keys(metadata).filter((field) => !(field in known || SERVER_FIELDS.test(field))),
    type: text(manifest.type, "type"),
    data: textMap(data, "data"),
    stringData: textMap(stringData, "stringData"),
    immutable: manifest.immutable === true,
    flaw,
  };
}

// Two slips leave no doubt about the document: JSON that is not in quotes, and JSON under `data`.
function placeDocuments(
  givenData: Fields = {},
  givenStringData: Fields = {},
): { data: Fields; stringData: Fields; flaw: string | undefined } {
  const [data, stringData] = [{ ...givenData }, { ...givenStringData }];
  let flaw: string | undefined;
  for (const key of DOCUMENT_KEYS) {
    const value = data[key];
    if (isRecord(value) || (typeof value === "string" && value.trimStart().startsWith("{"))) {
      flaw = `${key} under data is not base64; plain text belongs under stringData`;
      stringData[key] ??= value;
      delete data[key];
    }
    if (isRecord(stringData[key])) {
      flaw ??= `${key} under stringData is a map and must be a string; put the JSON in quotes`;
      stringData[key] = JSON.stringify(stringData[key]);
    }
  }
  return { data, stringData, flaw };
}

/** Keeps a name from a file from driving the terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}]/gu, "?");
}

export function nameOf({ metadata }: InputSecret): string {
  return metadata.name ?? metadata.generateName ?? "";
}

/** `namespace/name`, for messages. */
export function labelOf(secret: InputSecret): string {
  return printable([secret.metadata.namespace, nameOf(secret)].filter(Boolean).join("/"));
}
