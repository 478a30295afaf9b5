// Mends a docker config with as few changes as will do, and says which of them lose or widen something.
import { ANONYMOUS, type Credentials, isDockerHub, portableKey, sameCredentials } from "../credentials/credentials.ts";
import { Fault, parseDockerConfig, readEntry } from "../credentials/docker-config.ts";
import { describeEntry, isRecord, membersNamed, parseJson, passwordIn } from "../credentials/encoding.ts";
import { readDockerConfig } from "../credentials/reader.ts";
import { keysCovering, scopeOf } from "../credentials/scope.ts";
import { portableSecret } from "../credentials/secret.ts";
import type { Repository } from "../oci/reference.ts";
import { decodeText } from "../util/decode.ts";
import { CONSUMERS, type Consumer, judge, lookUp, NEEDED } from "./verdicts.ts";

type Login = Extract<Credentials, { kind: "password" }>;
type Members = Record<string, unknown>;

export interface Mended {
  document: string;
  /** What is gone from it. */
  losses: string[];
  /** Where a login now serves images that it did not serve. */
  widenings: string[];
}

/** `login` is what the document means for the image. */
export function portableDocument(bytes: Buffer, image: Repository, login: Login): Mended {
  const text = decodeText(bytes);
  const serves = (document: string, consumers: readonly Consumer[]): boolean => {
    const verdicts = judge(portableSecret(document), image).consumers;
    return consumers.every((name) => verdicts[name].ok);
  };
  if (serves(text, CONSUMERS)) return { document: text, losses: [], widenings: [] };

  const draft = new Draft(text, image);
  const { entries } = parseDockerConfig(bytes);
  const source = keysCovering([...entries.keys()], image).find((key) => !isBlank(entries.get(key))) ?? "";
  const hostWide = meantFor(text, { host: image.host, repository: "" });
  const hostLogin = hostWide?.kind === "password" ? hostWide : login;
  const additions: [string[], Login][] = [
    [keysFor(image.host, scopeOf(source).path.join("/")), login],
    // func asks by host alone, and for Docker Hub by a name that docker does not write.
    [keysFor(image.host, ""), hostLogin],
    [isDockerHub(image.host) ? ["index.docker.io"] : [], hostLogin],
    // Another entry can come first by a consumer's loose rules. None comes before the full name.
    [keysFor(image.host, image.repository), login],
  ];
  const stages = [draft.mended()];
  for (const [keys, added] of additions) {
    if (draft.put(keys, added)) stages.push(draft.mended());
  }
  const usable = stages.filter(({ document }) => serves(document, NEEDED));
  const cost = ({ losses, widenings }: Mended): number => losses.length + widenings.length;
  const cheapest = usable.filter((stage) => usable.every((other) => cost(stage) <= cost(other)));
  // A build that mounts the Secret is served too, where that costs nothing more.
  const best = cheapest.find(({ document }) => serves(document, CONSUMERS));
  if (!best && serves(text, NEEDED)) return { document: text, losses: [], widenings: [] };
  return best ?? cheapest[0] ?? draft.mended();
}

/** A document without what stops a rebuild or a pull, to which keys can be added. */
class Draft {
  readonly #entries = new Map<string, unknown>();
  readonly #settings: Members;
  readonly #losses: string[] = [];
  readonly #original: string;
  readonly #image: Repository;

  constructor(text: string, image: Repository) {
    this.#original = text;
    this.#image = image;
    const written = parseJson(text) as Members;
    const { entries } = parseDockerConfig(Buffer.from(text));
    const covering = new Set(keysCovering([...entries.keys()], image));
    for (const [key, entry] of entries) this.#take(key, entry, covering.has(key));

    const isWrapped = Object.keys(written).some(isNamed("auths"));
    const settings = Object.entries(written).filter(([name]) =>
      isWrapped ? !isNamed("auths")(name) : !entries.has(name),
    );
    this.#settings = Object.fromEntries(settings.flatMap(([name, value]) => this.#setting(name, value)));
    const listed = membersNamed(written, "auths").filter(isRecord).flatMap(Object.keys);
    if (listed.length > entries.size || countMembers(text) > countMembers(JSON.stringify(written))) {
      this.#losses.push("the first of two members with one name, which no program reads");
    }
  }

  /** Gives these keys the login, and says whether that changed anything. */
  put(keys: string[], login: Login): boolean {
    const lacking = keys.filter((key) => !sameCredentials(tryEntry(this.#entries.get(key)) ?? ANONYMOUS, login));
    for (const key of lacking) {
      if (!isBlank(this.#entries.get(key)))
        this.#losses.push(`${describeEntry(key)}, whose key is needed for another login`);
      this.#entries.set(key, withAuth({}, login));
    }
    return lacking.length > 0;
  }

  mended(): Mended {
    const document = JSON.stringify({ auths: Object.fromEntries(this.#entries), ...this.#settings });
    return { document, losses: [...this.#losses], widenings: this.#widenings(document) };
  }

  #take(key: string, written: unknown, covers: boolean): void {
    // It holds nothing, and would hide the entry that does.
    if (covers && isBlank(written)) return;
    const credentials = tryEntry(written);
    const stops = (entry: unknown, consumers: readonly Consumer[]): boolean =>
      this.#stops({ auths: { [key]: entry } }, consumers);
    const rewrite = credentials?.kind === "password" && (covers || stops(written, CONSUMERS));
    const entry = rewrite ? withAuth(written as Members, credentials) : written;
    if (stops(entry, NEEDED)) this.#losses.push(`${describeEntry(key)}, which is damaged and fails the whole document`);
    else this.#entries.set(key, entry);
  }

  #setting(name: string, value: unknown): [string, unknown][] {
    if (!this.#stops({ [name]: value }, NEEDED)) return [[name, value]];
    const known = isNamed("credHelpers")(name) ? "credHelpers" : "credsStore";
    if (known === "credsStore" || !isRecord(value)) {
      this.#losses.push(`${known}, which func cannot read`);
      return [];
    }
    const helpers = Object.entries(value).filter(([key, helper]) => {
      const stops = this.#stops({ [name]: { [key]: helper } }, NEEDED);
      if (stops) this.#losses.push(`${describeEntry(key)} in credHelpers, which keeps func from the login`);
      return !stops;
    });
    return [[name, Object.fromEntries(helpers)]];
  }

  #stops(part: Members, consumers: readonly Consumer[]): boolean {
    const lookups = lookUp(portableSecret(JSON.stringify(part)), this.#image);
    return consumers.some((name) => lookups[name]?.some(({ outcome }) => outcome === "error"));
  }

  /** A key is added only for the image's host, where it can serve what had no login, or come before a wildcard. */
  #widenings(document: string): string[] {
    const { host } = this.#image;
    const keys = [...parseDockerConfig(Buffer.from(this.#original)).entries.keys()];
    const wildcards = keys.map(scopeOf).filter((scope) => scope.host.includes("*"));
    const paths = new Set(["", ...wildcards.map(({ path }) => path.join("/"))]);
    const hostWide = meantFor(this.#original, { host, repository: "" });
    const changed = [...paths].find((repository) => {
      const before = meantFor(this.#original, { host, repository }) ?? hostWide;
      const after = meantFor(document, { host, repository });
      return after !== undefined && after.kind !== "anonymous" && !(before && sameCredentials(before, after));
    });
    if (changed === undefined) return [];
    const place = changed ? `other paths on ${host}` : `the whole of ${host}`;
    return [`a login to ${place}, because func knows neither paths nor wildcards`];
  }
}

/** The entry with a well-formed `auth`, which every consumer lets win over the members beside it. */
function withAuth(entry: Members, { username, password }: Login): Members {
  const isLogin = (name: string): boolean => /^(username|password)$/i.test(name);
  const others = Object.entries(entry)
    .filter(([name]) => !isNamed("auth")(name))
    .map(([name, value]) => [name, isLogin(name) && typeof value === "string" ? passwordIn(value) : value]);
  return { ...Object.fromEntries(others), auth: Buffer.from(`${username}:${password}`).toString("base64") };
}

// For a path on Docker Hub, the kubelet and Knative each know another name.
function keysFor(host: string, path: string): string[] {
  if (!path) return [portableKey(host)];
  return (isDockerHub(host) ? ["docker.io", "index.docker.io"] : [host]).map((name) => `${name}/${path}`);
}

function meantFor(document: string, image: Repository): Credentials | undefined {
  const reading = readDockerConfig(document, image, "");
  return reading.ok ? reading.credentials : undefined;
}

function tryEntry(entry: unknown): Credentials | undefined {
  try {
    return readEntry(entry);
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}

function isBlank(entry: unknown): boolean {
  return entry === undefined || entry === null || (isRecord(entry) && Object.keys(entry).length === 0);
}

function isNamed(wanted: string): (name: string) => boolean {
  return (name) => name.toLowerCase() === wanted.toLowerCase();
}

function countMembers(json: string): number {
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, "").split(":").length - 1;
}
