// Finds the manifests among parsed documents, and checks the shape of the fields that are read.
import { isRecord } from "../credentials/encoding.ts";
import { DOCKER_CONFIG_TYPE, DOCUMENT_KEYS, LEGACY_TYPE, type RegistrySecret } from "../credentials/secret.ts";
import { openLists } from "../kube/manifests.ts";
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
  /** Fields as written that Kubernetes does not know. */
  unknownFields?: string[];
  immutable?: boolean;
  /** Why the API server would refuse the manifest as it was written, although its meaning is clear. */
  flaw?: string | undefined;
}

/** What the API server sets, and so does not belong in a manifest. */
const SERVER_FIELDS = /^(uid|resourceVersion|generation|managedFields|selfLink|(creation|deletion)\w+)$/;

const SECRET_FIELDS = ["apiVersion", "kind", "metadata", "type", "data", "stringData", "immutable"];

/** The manifests in a document, each with why kubectl would not get as far as that manifest. */
export function manifestsIn(document: unknown): [manifest: Fields, flaw: string | undefined][] {
  if (Array.isArray(document)) {
    return document.flatMap(manifestsIn).map(([manifest]) => [manifest, "kubectl reads no bare array; make it a List"]);
  }
  const flaw = isRecord(document) && Array.isArray(document.items) ? listFlaw(document, document.items) : undefined;
  return openLists(document)
    .filter(isRecord)
    .map((manifest) => [manifest, flaw]);
}

function listFlaw({ apiVersion, kind }: Fields, items: unknown[]): string | undefined {
  if (!apiVersion || !kind) return "the List around it needs apiVersion and kind";
  const isNested = items.some((item) => isRecord(item) && Array.isArray(item.items));
  return isNested ? "kubectl reads no List inside a List" : undefined;
}

/** Also one whose kind or apiVersion is mistyped. A group with a dot is that of somebody's own kind of Secret. */
export function isSecret({ kind, apiVersion, type }: Fields): boolean {
  if (typeof apiVersion === "string" && /\..*\//.test(apiVersion)) return false;
  return type === DOCKER_CONFIG_TYPE || type === LEGACY_TYPE || (typeof kind === "string" && /^secret$/i.test(kind));
}

export function toSecret(manifest: Fields, source: string, outerFlaw: string | undefined): InputSecret {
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
  const list = (field: string): unknown =>
    Array.isArray(metadata[field] ?? []) ? (metadata[field] ?? undefined) : wrong(`metadata.${field}`, "a list");
  const known = {
    name: text(metadata.name, "metadata.name"),
    generateName: text(metadata.generateName, "metadata.generateName"),
    namespace: text(metadata.namespace, "metadata.namespace"),
    labels: textMap(metadata.labels, "metadata.labels"),
    annotations: textMap(metadata.annotations, "metadata.annotations"),
    ownerReferences: list("ownerReferences"),
    finalizers: list("finalizers"),
  };
  const unknownFields = [
    ...Object.keys(manifest).filter((field) => !SECRET_FIELDS.includes(field)),
    ...Object.keys(metadata)
      .filter((field) => !(Object.hasOwn(known, field) || SERVER_FIELDS.test(field)))
      .map((field) => `metadata.${field}`),
  ].map((field) => (/^[\w.-]{1,40}$/.test(field) ? field : "a field"));
  const immutable = manifest.immutable ?? false;
  const unknown = unknownFields[0] && `a Secret cannot have ${unknownFields[0]}; check its spelling and indentation`;
  return {
    metadata: known,
    unknownFields,
    type: text(manifest.type, "type"),
    data: textMap(data, "data"),
    stringData: textMap(stringData, "stringData"),
    immutable: typeof immutable === "boolean" ? immutable : wrong("immutable", "true or false, without quotes"),
    flaw: outerFlaw ?? typeFlaw(manifest) ?? flaw ?? unknown,
  };
}

function typeFlaw({ apiVersion, kind }: Fields): string | undefined {
  if (apiVersion !== "v1") return `apiVersion ${apiVersion ? "must be v1" : "is missing"}`;
  return kind === "Secret" ? undefined : `kind ${kind ? "must be Secret" : "is missing"}`;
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
