// The keyring of the kubelet, which Knative's tag resolver has a copy of.
import type { Presented } from "../credentials.ts";
import { isRecord, membersNamed, parseJson } from "../encoding.ts";
import { bytesOf, LEGACY_KEY, type RegistrySecret, typedKeyOf } from "../secret.ts";
import { decodeDocument, mapMember, whyNoAuths } from "./go-json.ts";

export interface Location {
  host: string;
  /** Empty, or with a leading slash. */
  path: string;
}

export interface KeyringEntry extends Location {
  credentials: Presented;
}

/** The host map of a pull Secret. Any other Secret has none. */
export function pullEntries(secret: RegistrySecret): Record<string, unknown> {
  const key = typedKeyOf(secret);
  const bytes = key && bytesOf(secret, key);
  if (!bytes || bytes.length === 0) return {};
  const document = decodeDocument(bytes, key);
  return key === LEGACY_KEY ? document : mapMember(document, "auths");
}

/** Undefined for a key that Go's URL parser refuses. */
export function locate(key: string): Location | undefined {
  const [url = ""] = key.replace(/^https?:\/\//, "").split(/[?#]/, 1);
  const [authority = ""] = url.split("/", 1);
  const host = authority.slice(authority.lastIndexOf("@") + 1);
  // A bracket may only enclose an IPv6 address, so of Go's globs nothing but the star gets as far as matching.
  const validHost = /^(\[[\da-f.]*:[\da-f:.]+\]|[^ :[\\^`{|}%]*)(:\d*)?$/i.test(host);
  if (!validHost || /\p{Cc}|%(?![\da-f]{2})/iu.test(url)) return undefined;
  const path = url.slice(authority.length).replace(/^\/v[12]\//, "/");
  return { host, path: path === "/" ? "" : path };
}

/** The credentials for an image: keys in reverse text order, and equal keys in the order of their Secrets. */
export function matching(entries: KeyringEntry[], image: Location): Presented[] {
  const text = ({ host, path }: Location): Buffer => Buffer.from(host + path);
  return entries
    .filter(({ host, path }) => hostMatches(host, image.host) && image.path.startsWith(path))
    .sort((one, other) => Buffer.compare(text(other), text(one)))
    .map(({ credentials }) => credentials);
}

export function whyNoMatch(secrets: RegistrySecret[], { host, path }: Location): string {
  if (secrets.length === 0) return "there is no pull Secret";
  if (!secrets.some(typedKeyOf)) return "it ignores a Secret that is not of a docker type";
  const keys = secrets.map((secret) => ({ secret, key: typedKeyOf(secret) }));
  if (!keys.some(({ secret, key }) => key && bytesOf(secret, key))) {
    return `the data key ${keys.find(({ key }) => key)?.key} is missing`;
  }
  return secrets.map(whyMisshapen).find(Boolean) ?? `no key matches ${host}${path} by its rules`;
}

function whyMisshapen(secret: RegistrySecret): string | undefined {
  const key = typedKeyOf(secret);
  const document = parseJson((key && bytesOf(secret, key)) || "");
  if (!isRecord(document)) return undefined;
  if (key !== LEGACY_KEY) return whyNoAuths(document);
  const isWrapped = membersNamed(document, "auths").length > 0;
  return isWrapped ? `auths is in the way: ${LEGACY_KEY} holds the registries with nothing around them` : undefined;
}

function hostMatches(pattern: string, host: string): boolean {
  const [wanted, actual] = [splitHost(pattern), splitHost(host)];
  return (
    wanted.port === actual.port &&
    wanted.labels.length === actual.labels.length &&
    wanted.labels.every((glob, index) => globMatches(glob, actual.labels[index] ?? ""))
  );
}

function splitHost(host: string): { labels: string[]; port: string } {
  const [suffix = "", port = ""] = /:(\d*)$/.exec(host) ?? [];
  return { labels: host.slice(0, host.length - suffix.length).split("."), port };
}

function globMatches(glob: string, label: string): boolean {
  const [head = "", ...parts] = glob.split("*");
  const tail = parts.pop();
  if (tail === undefined) return glob === label;
  let position = head.length;
  for (const part of parts) {
    const found = label.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return label.startsWith(head) && label.slice(position).endsWith(tail);
}
