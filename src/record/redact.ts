import { TOKEN_MARKS } from "../credentials/tokens.ts";
import { ownVariables, proxyLogins } from "../net/proxy.ts";
import { type Escaping, escapingsToUndo, SHORTEST_PLAIN, spellingsOf, toBytes } from "./encodings.ts";

/** How many escapings may be wrapped around one another, as in a URL in JSON in a JSON log line. */
const DEEPEST_ESCAPING = 3;

interface Match {
  start: number;
  end: number;
  credential: string;
  base64: boolean;
}

/** Returns a function that replaces each credential, proxy login and token, however it is encoded, with `[redacted]`. */
export function createRedactor(values: readonly string[]): (text: string) => string {
  const credentials = new Credentials();
  for (const value of values) credentials.add(value);
  return (text) => credentials.redact(text);
}

/** Values to look for in any encoding. Those under four bytes are not looked for. Proxy logins and tokens always are. */
export class Credentials {
  /** Only those with a name count as leaked where they turn up. The others are only hidden. */
  readonly #names = new Map<string, string | undefined>();
  readonly #index = new CredentialIndex();

  constructor() {
    for (const value of [...proxyLogins(ownVariables()), ...TOKEN_MARKS]) this.add(value);
  }

  add(value: string, name?: string): void {
    if (!this.#names.has(value)) this.#index.add(value);
    this.#names.set(value, this.#names.get(value) ?? name);
  }

  has(value: string): boolean {
    return this.#names.get(value) !== undefined;
  }

  /** Those that have a name. */
  values(): string[] {
    return [...this.#names.keys()].filter((value) => this.has(value));
  }

  copy(): Credentials {
    const copy = new Credentials();
    for (const [value, name] of this.#names) copy.add(value, name);
    return copy;
  }

  /** Whether redaction would change the text. */
  isIn(text: string): boolean {
    return !search(this.#index, toBytes(text)).next().done;
  }

  /** The names of those that the text holds, sorted. */
  namesIn(text: string | Buffer): string[] {
    const found = [...search(this.#index, toBytes(text))].flatMap(
      ({ credential }) => this.#names.get(credential) ?? [],
    );
    return [...new Set(found)].sort();
  }

  redact(text: string): string {
    const bytes = toBytes(text);
    const matches = [...search(this.#index, bytes)].sort((a, b) => a.start - b.start);
    if (matches.length === 0) return text;
    const label = ({ credential }: Match): string => {
      const name = this.#names.get(credential);
      return name ? `[redacted:${name}]` : "[redacted]";
    };
    return Buffer.from(blankOut(bytes, matches, label), "latin1").toString();
  }
}

/** Longer than any spelling of a credential, so that one which two pieces share is found. */
const OVERLAP = 16 * 1024;
const BATCH = 1024 * 1024;

/** Searches a stream of any length, in bounded memory. */
export class CredentialScan {
  readonly #credentials: Credentials;
  readonly #found = new Set<string>();
  #pieces: Buffer[] = [];
  #size = 0;

  constructor(credentials: Credentials) {
    this.#credentials = credentials;
  }

  add(piece: Buffer): void {
    this.#pieces.push(piece);
    this.#size += piece.length;
    if (this.#size >= BATCH) this.names();
  }

  /** Of the credentials so far, sorted. */
  names(): string[] {
    const bytes = Buffer.concat(this.#pieces);
    for (const name of this.#credentials.namesIn(bytes)) this.#found.add(name);
    this.#pieces = [bytes.subarray(-OVERLAP)];
    this.#size = 0;
    return [...this.#found].sort();
  }
}

/** Finds any number of spellings in one pass, by their first four bytes. */
class CredentialIndex {
  readonly #spellings = new Map<string, { credential: string; base64: boolean }>();
  readonly #lengthsByPrefix = new Map<number, Set<number>>();
  /** Rules out most positions more cheaply than the map can. It has a bit for each slot, so that it stays in the CPU's cache. */
  readonly #mayStart = new Int32Array(1 << 14);

  add(credential: string): void {
    for (const { bytes, base64 } of spellingsOf(credential)) {
      if (this.#spellings.has(bytes)) continue;
      const prefix = Buffer.from(bytes.slice(0, SHORTEST_PLAIN), "latin1").readInt32BE();
      this.#spellings.set(bytes, { credential, base64 });
      this.#lengthsByPrefix.set(prefix, (this.#lengthsByPrefix.get(prefix) ?? new Set<number>()).add(bytes.length));
      const slot = slotOf(prefix);
      this.#mayStart[slot >>> 5] = (this.#mayStart[slot >>> 5] ?? 0) | (1 << slot);
    }
  }

  matches(bytes: string): Match[] {
    const found: Match[] = [];
    const mayStart = this.#mayStart;
    let prefix = 0;
    for (let last = 0; last < bytes.length; last++) {
      prefix = (prefix << 8) | bytes.charCodeAt(last);
      const start = last + 1 - SHORTEST_PLAIN;
      const slot = slotOf(prefix);
      if (((mayStart[slot >>> 5] ?? 0) & (1 << slot)) === 0 || start < 0) continue;
      for (const length of this.#lengthsByPrefix.get(prefix) ?? []) {
        const end = start + length;
        const spelling = end <= bytes.length && this.#spellings.get(bytes.slice(start, end));
        if (spelling) found.push({ start, end, ...spelling });
      }
    }
    return found;
  }
}

function slotOf(prefix: number): number {
  return Math.imul(prefix, 0x9e3779b1) >>> 13;
}

function* search(index: CredentialIndex, bytes: string, depth = 0): Generator<Match> {
  let tokenEnd = 0;
  for (const match of index.matches(bytes)) {
    if (!TOKEN_MARKS.includes(match.credential)) yield match;
    else if (match.end > tokenEnd) {
      // Only the mark is known, so the whole word goes.
      let { start, end } = match;
      while (start > tokenEnd && /[\w.-]/.test(bytes.charAt(start - 1))) start--;
      const rest = match.base64 ? /[\w+/=-]/ : /[\w.-]/;
      while (rest.test(bytes.charAt(end))) end++;
      tokenEnd = end;
      yield { ...match, start, end };
    }
  }
  if (depth === DEEPEST_ESCAPING) return;
  for (const escaping of escapingsToUndo) {
    for (const { 0: region, index: offset } of bytes.matchAll(escaping.region)) {
      const decoded = region.replace(escaping.sequence, escaping.decode);
      if (decoded === region) continue;
      let origins: number[] | undefined;
      for (const match of search(index, decoded, depth + 1)) {
        origins ??= originsOf(region, escaping);
        const [start = 0, end = region.length] = [origins[match.start], origins[match.end]];
        yield { ...match, start: offset + start, end: offset + end };
      }
    }
  }
}

/** For each decoded byte, where it came from. */
function originsOf(region: string, { sequence, decode }: Escaping): number[] {
  const origins: number[] = [];
  let position = 0;
  for (const { 0: found, index } of region.matchAll(sequence)) {
    while (position < index) origins.push(position++);
    for (const _byte of decode(found)) origins.push(index);
    position += found.length;
  }
  while (position < region.length) origins.push(position++);
  return origins;
}

function blankOut(bytes: string, sorted: Match[], label: (match: Match) => string): string {
  let result = "";
  let done = 0;
  for (const match of sorted) {
    let { start, end, base64 } = match;
    // The characters beside a base64 match hold some of the credential's bits, so the whole word goes.
    while (base64 && start > done && /[\w+/-]/.test(bytes.charAt(start - 1))) start--;
    while (base64 && end >= done && /[\w+/=-]/.test(bytes.charAt(end))) end++;
    if (start > done || result === "") result += bytes.slice(done, start) + label(match);
    done = Math.max(done, end);
  }
  return result + bytes.slice(done);
}
