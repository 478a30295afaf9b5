import { decodeBase64 } from "../../util/go-formats.ts";
import { isRecord, slipInBase64 } from "../encoding.ts";
import { bytesOf, keysOf, MAX_SECRET_BYTES, type RegistrySecret, typedKeyOf } from "../secret.ts";
import { decodeDocument } from "./go-json.ts";
import { Refusal } from "./lookup.ts";

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const SUBDOMAIN = new RegExp(`^${LABEL}(\\.${LABEL})*$`);
const NAME = /^[a-z0-9]([-\w.]{0,61}[a-z0-9])?$/i;
const OWNER_FIELDS = ["apiVersion", "kind", "name", "uid"];

/** Other built-in types, with the keys of which they need all or one. */
const REQUIRED_KEYS = new Map<string | undefined, ["every" | "some", ...string[]]>([
  ["kubernetes.io/basic-auth", ["some", "username", "password"]],
  ["kubernetes.io/ssh-auth", ["every", "ssh-privatekey"]],
  ["kubernetes.io/tls", ["every", "tls.crt", "tls.key"]],
]);

/** Why the API server would not store the Secret, or undefined. It never looks inside the outermost JSON object. */
export function apiServerRefusal(secret: RegistrySecret): string | undefined {
  const refusal = metadataRefusal(secret.metadata ?? {});
  if (refusal) return refusal;
  const undecodable = Object.values(secret.data ?? {}).find((value) => !decodeBase64(value, "required"));
  if (undecodable !== undefined) {
    const fault = slipInBase64(undecodable) ?? "is not base64; plain text belongs under stringData";
    return `a value under data ${fault}`;
  }
  const keys = keysOf(secret);
  if (keys.some((key) => !/^[-._a-zA-Z0-9]{1,253}$/.test(key) || key === "." || key.startsWith(".."))) {
    return "a key is not a valid file name of letters, digits, '-', '_' and '.'";
  }
  const size = keys.reduce((sum, key) => sum + (bytesOf(secret, key)?.length ?? 0), 0);
  if (size > MAX_SECRET_BYTES) return "the values add up to more than 1 MiB";
  return typeRefusal(secret);
}

function metadataRefusal(metadata: NonNullable<RegistrySecret["metadata"]>): string | undefined {
  const { name, namespace, labels = {}, annotations = {}, ownerReferences = [] } = metadata;
  if (name && !isSubdomain(name)) return "the name is not a lower-case DNS subdomain";
  if (namespace && (namespace.length > 63 || namespace.includes(".") || !isSubdomain(namespace))) {
    return "the namespace is not a lower-case DNS label";
  }
  if (!Object.keys(labels).every(isQualifiedName)) return "the key of a label is not a valid name";
  if (!Object.values(labels).every((value) => value === "" || NAME.test(value))) {
    return "the value of a label is not at most 63 letters, digits, '-', '_' and '.'";
  }
  const isComplete = (owner: unknown): boolean => isRecord(owner) && OWNER_FIELDS.every((field) => owner[field]);
  if (![ownerReferences].flat().every(isComplete)) return `an owner reference lacks one of ${OWNER_FIELDS.join(", ")}`;
  const hasNames = Object.keys(annotations).every((key) => isQualifiedName(key.toLowerCase()));
  if (!hasNames) return "the key of an annotation is not a valid name";
  const size = Buffer.byteLength(Object.entries(annotations).flat().join(""));
  return size > 256 * 1024 ? "the annotations add up to more than 256 KiB" : undefined;
}

function isSubdomain(name: string): boolean {
  return name.length <= 253 && SUBDOMAIN.test(name);
}

function isQualifiedName(key: string): boolean {
  const slash = key.indexOf("/");
  return NAME.test(key.slice(slash + 1)) && (slash < 0 || isSubdomain(key.slice(0, slash)));
}

function typeRefusal(secret: RegistrySecret): string | undefined {
  const [quantity, ...required] = REQUIRED_KEYS.get(secret.type) ?? ["every"];
  if (!required[quantity]((key) => bytesOf(secret, key))) {
    return `this type needs the key ${required.join(quantity === "some" ? " or " : " and ")}`;
  }
  const key = typedKeyOf(secret);
  if (!key) return undefined;
  const bytes = bytesOf(secret, key);
  if (!bytes) return `this type needs the key ${key}`;
  try {
    decodeDocument(bytes, key);
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}
