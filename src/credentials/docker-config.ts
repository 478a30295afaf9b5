// The tolerant reader's view of a docker config: its shape, and what one entry holds.
import { isUtf8 } from "node:buffer";
import { decodeText } from "../util/decode.ts";
import { messageOf } from "../util/errors.ts";
import { decodeBase64 } from "../util/go-formats.ts";
import { ANONYMOUS, type Credentials } from "./credentials.ts";
import { isRecord, membersNamed, parseJson, passwordIn, slipInLogin, splitAuth, trimLineEnds } from "./encoding.ts";
import { MAX_SECRET_BYTES } from "./secret.ts";

export type ErrorKind =
  | "unsupported-type"
  | "missing-key"
  | "invalid-json"
  | "invalid-config"
  | "invalid-auth"
  | "incomplete-credentials"
  | "unsupported-registry-token"
  | "external-credential-store";

/** Its message says what is wrong and what to do, and quotes nothing from the document. */
export class Fault extends Error {
  readonly kind: ErrorKind;

  constructor(kind: ErrorKind, message: string) {
    super(message);
    this.kind = kind;
  }
}

export interface DockerConfig {
  /** Entries as written: one is judged only when it is needed. */
  entries: Map<string, unknown>;
  hasStore: boolean;
  helperKeys: string[];
}

/** Accepts the `auths` wrapper or a flat host map. */
export function parseDockerConfig(bytes: Uint8Array): DockerConfig {
  if (bytes.length > MAX_SECRET_BYTES) throw new Fault("invalid-config", "the document is larger than 1 MiB");
  const text = textOf(bytes);
  const document = parseJson(text);
  if (document === undefined) throw new Fault("invalid-json", whyNotJson(text));
  if (!isRecord(document)) throw new Fault("invalid-config", 'the document must be a JSON object, {"auths": {...}}');

  const wrapped = Object.keys(document).some((name) => name.toLowerCase() === "auths");
  const maps = membersNamed(document, "auths");
  if (!maps.every(isRecord)) throw new Fault("invalid-config", "auths must be a JSON object, keyed by registry");
  // Beside a flat map's hosts stand docker's settings, none of which has a dot or a colon in its name.
  const flat = Object.entries(document).filter(([key]) => /[.:/]|^localhost$/i.test(key) || hasLogin(document[key]));
  return {
    entries: new Map(wrapped ? maps.flatMap(Object.entries) : flat),
    hasStore: membersNamed(document, "credsStore").some(Boolean),
    helperKeys: membersNamed(document, "credHelpers").filter(isRecord).flatMap(Object.keys),
  };
}

/** An identity token first, then a non-empty `auth`, then `username` and `password`. */
export function readEntry(entry: unknown, warn: (warning: string) => void = () => {}): Credentials {
  if (entry === null) return ANONYMOUS;
  if (!isRecord(entry)) throw new Fault("invalid-config", "the entry must be a JSON object");
  const member = (name: string): string => {
    const value = membersNamed(entry, name).at(-1) ?? "";
    if (typeof value !== "string") throw new Fault("invalid-config", `${name} must be a string; put it in quotes`);
    return value;
  };
  const token = member("identitytoken");
  if (token) return { kind: "identity-token", token };

  const auth = member("auth");
  const written = auth ? decodeAuth(auth) : { username: member("username"), password: member("password") };
  const [username, password] = [trimLineEnds(written.username), passwordIn(written.password)];
  const slip = slipInLogin(written);
  if (slip) throw new Fault("invalid-auth", slip);
  if (username !== written.username || password !== written.password) {
    warn("the user name or password ends in a line break, which is dropped here but sent by other programs");
  }
  const overridden = (name: "username" | "password"): boolean =>
    membersNamed(entry, name).some((value) => value !== "" && value !== written[name]);
  if (auth && (overridden("username") || overridden("password"))) {
    warn("auth disagrees with username and password, and auth wins");
  }

  if (username.includes(":")) throw new Fault("invalid-config", "the user name has a colon, which no login can carry");
  if (username && password) return { kind: "password", username, password };
  if (username || password) {
    throw new Fault("incomplete-credentials", `the ${username ? "password" : "user name"} is empty; set both`);
  }
  if (member("registrytoken")) {
    const problem = "there is only a registrytoken, which neither pulls nor builds can use";
    throw new Fault("unsupported-registry-token", `${problem}; give a user name and password`);
  }
  return ANONYMOUS;
}

export function hasLogin(value: unknown): boolean {
  return isRecord(value) && ["auth", "username"].some((name) => membersNamed(value, name).length > 0);
}

function textOf(bytes: Uint8Array): string {
  try {
    return decodeText(bytes);
  } catch (error) {
    throw new Fault("invalid-json", `the document ${messageOf(error)}`);
  }
}

function whyNotJson(text: string): string {
  if (text.trim() === "") return "the document is empty, where JSON is needed";
  if (isRecord(parseJson(decodeBase64(text, "optional")?.toString() ?? ""))) {
    return "the document is not JSON but base64 of it; encode it once under data, or not at all under stringData";
  }
  return "the document is not valid JSON; look for a stray comma or quote";
}

function decodeAuth(auth: string): { username: string; password: string } {
  const bytes = decodeBase64(auth, "optional");
  const pair = bytes && isUtf8(bytes) ? splitAuth(bytes) : undefined;
  if (!pair) throw new Fault("invalid-auth", "auth is invalid; it must be standard base64 of user:password in UTF-8");
  return pair;
}
