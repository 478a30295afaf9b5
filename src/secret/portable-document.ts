import { containersImageCredentials } from "../credentials/consumers/containers-image.ts";
import { dockerCredentials } from "../credentials/consumers/docker.ts";
import { knativeCredentials } from "../credentials/consumers/knative.ts";
import { kubeletCredentials } from "../credentials/consumers/kubelet.ts";
import type { Lookup } from "../credentials/consumers/lookup.ts";
import {
  type Credentials,
  isDockerHub,
  portableEntry,
  portableKey,
  sameCredentials,
} from "../credentials/credentials.ts";
import { Fault, parseDockerConfig, readEntry } from "../credentials/docker-config.ts";
import { describeEntry } from "../credentials/encoding.ts";
import { keysCovering, scopeOf } from "../credentials/scope.ts";
import { portableSecret } from "../credentials/secret.ts";
import type { Repository } from "../oci/reference.ts";

type Login = Extract<Credentials, { kind: "password" }>;
type Entries = Map<string, unknown>;

/** Rewrites a docker config so that every consumer finds `login` for the image. Other registries keep their entries. */
export function portableDocument(
  bytes: Buffer,
  image: Repository,
  login: Login,
): { document: string; notes: string[] } {
  const config = parseDockerConfig(bytes);
  const notes = config.hasStore || config.helperKeys.length > 0 ? ["credsStore and credHelpers are left out"] : [];
  const covering = new Set(keysCovering([...config.entries.keys()], image));
  const entries: Entries = new Map();

  // Best first, so that of two spellings of one key the one that was read is kept.
  for (const key of new Set([...covering, ...config.entries.keys()])) {
    const { host, path } = scopeOf(key);
    // Other paths on the host are respelled too: containers/image takes any key with a scheme for the whole host.
    const ours = host === scopeOf(image.host).host;
    const credentials = tryEntry(config.entries.get(key));
    if (credentials?.kind === "anonymous") continue;
    const entry = credentials?.kind === "password" ? portableEntry(credentials) : config.entries.get(key);
    const keys = ours ? keysFor(image.host, path.join("/")) : [key];
    if ((ours && covering.has(key) && credentials?.kind !== "password") || breaksConsumer(keys, entry, image)) {
      notes.push(`${describeEntry(key)} is left out, because not every consumer can read it`);
    } else if (keys.some((taken) => entries.has(taken))) {
      notes.push(`${describeEntry(key)} is left out, because it is a second spelling of one key`);
    } else {
      for (const spelling of keys) entries.set(spelling, entry);
    }
  }

  if (!entries.has(portableKey(image.host))) {
    entries.set(portableKey(image.host), portableEntry(login));
    notes.push(`an entry for the whole of ${image.host} is added, because func knows neither paths nor wildcards`);
  }
  // Another entry can come first by a consumer's loose rules. None comes before the full name.
  const findsLogin = (lookup: Lookup): boolean =>
    lookup.outcome === "found" && sameCredentials(lookup.credentials[0], login);
  if (!lookups(entries, image).every(findsLogin)) {
    for (const key of keysFor(image.host, image.repository)) entries.set(key, portableEntry(login));
  }
  return { document: serialise(entries), notes };
}

// For a path on Docker Hub, the kubelet and Knative each know another name.
function keysFor(host: string, path: string): string[] {
  if (!path) return [portableKey(host)];
  return (isDockerHub(host) ? ["docker.io", "index.docker.io"] : [host]).map((name) => `${name}/${path}`);
}

function tryEntry(entry: unknown): Credentials | undefined {
  try {
    return readEntry(entry);
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}

function breaksConsumer(keys: string[], entry: unknown, image: Repository): boolean {
  return lookups(new Map(keys.map((key) => [key, entry])), image).some(({ outcome }) => outcome === "error");
}

function lookups(entries: Entries, image: Repository): Lookup[] {
  const document = serialise(entries);
  const [secret, file] = [portableSecret(document), Buffer.from(document)];
  return [
    kubeletCredentials([secret], image),
    knativeCredentials([secret], image),
    dockerCredentials(file, image.host, image.repository),
    containersImageCredentials(file, image.host, image.repository),
  ];
}

function serialise(entries: Entries): string {
  const sorted = [...entries].sort(([one], [other]) => (one < other ? -1 : 1));
  return JSON.stringify({ auths: Object.fromEntries(sorted) });
}
