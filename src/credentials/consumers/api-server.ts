import { decodeBase64 } from "../encoding.ts";
import { bytesOf, keysOf, MAX_SECRET_BYTES, type RegistrySecret, typedKeyOf } from "../secret.ts";
import { decodeDocument } from "./go-json.ts";
import { Refusal } from "./lookup.ts";

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const SUBDOMAIN = new RegExp(`^${LABEL}(\\.${LABEL})*$`);

/** Other built-in types, with the keys of which they need all or one. */
const REQUIRED_KEYS = new Map<string | undefined, ["every" | "some", ...string[]]>([
  ["kubernetes.io/basic-auth", ["some", "username", "password"]],
  ["kubernetes.io/ssh-auth", ["every", "ssh-privatekey"]],
  ["kubernetes.io/tls", ["every", "tls.crt", "tls.key"]],
]);

/** Why the API server would not store the Secret, or undefined. It never looks inside the outermost JSON object. */
export function apiServerRefusal(secret: RegistrySecret): string | undefined {
  const name = secret.metadata?.name;
  if (name && (name.length > 253 || !SUBDOMAIN.test(name))) return "the name is not a lower-case DNS subdomain";
  if (Object.values(secret.data ?? {}).some((value) => !decodeBase64(value, "required"))) {
    return "a value under data is not padded base64; plain text belongs under stringData";
  }
  const keys = keysOf(secret);
  if (keys.some((key) => !/^[-._a-zA-Z0-9]{1,253}$/.test(key) || key === "." || key.startsWith(".."))) {
    return "a key is not a valid file name of letters, digits, '-', '_' and '.'";
  }
  const size = keys.reduce((sum, key) => sum + (bytesOf(secret, key)?.length ?? 0), 0);
  if (size > MAX_SECRET_BYTES) return "the values add up to more than 1 MiB";
  return typeRefusal(secret);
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
