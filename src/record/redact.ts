import { TOKEN_MARKS } from "../credentials/tokens.ts";
import { ownVariables, proxyLogins } from "../net/proxy.ts";
import { type Escaping, escapingsToUndo, SHORTEST_PLAIN, spellingsOf, toBytes } from "./encodings.ts";

const REDACTED = "[redacted]";
/** How many escapings may be wrapped around one another, as in a URL in JSON in a JSON log line. */
const DEEPEST_ESCAPING = 3;

interface Match {
  start: number;
  end: number;
  credential: string;
  base64: boolean;
}

/** Returns a function that replaces each credential, proxy login and token, however it is encoded, with `[redacted]`. */
export function createRedactor(credentials: readonly string[]): (text: string) => string {
  const index = new CredentialIndex([...credentials, ...proxyLogins(ownVariables()), ...TOKEN_MARKS]);
  return (text) => {
    const bytes = toBytes(text);
    const matches = [...search(index, bytes)].sort((a, b) => a.start - b.start);
    return matches.length === 0 ? text : Buffer.from(blankOut(bytes, matches), "latin1").toString();
  };
}

const indexes = new WeakMap<readonly string[], CredentialIndex>();

/**
 * Returns one of the credentials that `text` holds, however it is encoded. Those under four bytes are not looked for.
 * Passing the same array again, changed or not, is allowed; unchanged, it saves indexing it again.
 */
export function findCredential(text: string | Buffer, credentials: readonly string[]): string | undefined {
  const cached = indexes.get(credentials);
  const index = cached?.holdsExactly(credentials) ? cached : new CredentialIndex(credentials);
  indexes.set(credentials, index);
  for (const match of search(index, toBytes(text))) return match.credential;
  return undefined;
}

/** Finds any number of spellings in one pass, by their first four bytes. */
class CredentialIndex {
  readonly #credentials: string[];
  readonly #spellings = new Map<string, { credential: string; base64: boolean }>();
  readonly #lengthsByPrefix = new Map<number, Set<number>>();
  /** Rules out most positions more cheaply than the map can. */
  readonly #mayStart = new Uint8Array(1 << 20);

  constructor(credentials: readonly string[]) {
    this.#credentials = [...credentials];
    for (const credential of new Set(credentials)) {
      for (const { bytes, base64 } of spellingsOf(credential)) {
        const prefix = Buffer.from(bytes.slice(0, SHORTEST_PLAIN), "latin1").readInt32BE();
        this.#spellings.set(bytes, { credential, base64 });
        this.#lengthsByPrefix.set(prefix, (this.#lengthsByPrefix.get(prefix) ?? new Set<number>()).add(bytes.length));
        this.#mayStart[slotOf(prefix)] = 1;
      }
    }
  }

  holdsExactly(credentials: readonly string[]): boolean {
    return credentials.length === this.#credentials.length && credentials.every((c, i) => c === this.#credentials[i]);
  }

  matches(bytes: string): Match[] {
    const found: Match[] = [];
    const mayStart = this.#mayStart;
    let prefix = 0;
    for (let last = 0; last < bytes.length; last++) {
      prefix = (prefix << 8) | bytes.charCodeAt(last);
      const start = last + 1 - SHORTEST_PLAIN;
      if (mayStart[slotOf(prefix)] === 0 || start < 0) continue;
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
  return Math.imul(prefix, 0x9e3779b1) >>> 12;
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

function blankOut(bytes: string, sorted: Match[]): string {
  let result = "";
  let done = 0;
  for (let { start, end, base64 } of sorted) {
    // The characters beside a base64 match hold some of the credential's bits, so the whole word goes.
    while (base64 && start > done && /[\w+/-]/.test(bytes.charAt(start - 1))) start--;
    while (base64 && end >= done && /[\w+/=-]/.test(bytes.charAt(end))) end++;
    if (start > done || result === "") result += bytes.slice(done, start) + REDACTED;
    done = Math.max(done, end);
  }
  return result + bytes.slice(done);
}
