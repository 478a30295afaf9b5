// Strings in this file hold one byte in each character, so that text and binary files are searched alike.

/** One way in which a credential can be written. */
export interface Spelling {
  bytes: string;
  base64: boolean;
}

/** Shorter strings turn up by chance. */
export const SHORTEST_PLAIN = 4;
const SHORTEST_BASE64 = 6;

export function toBytes(text: string | Buffer): string {
  return (typeof text === "string" ? Buffer.from(text) : text).toString("latin1");
}

export function spellingsOf(credential: string): Spelling[] {
  const plain = new Set([credential, ...keyLines(credential)].flatMap(escapings).map(toBytes));
  const once = new Set([...plain].flatMap(base64Cores));
  // A Secret's data is base64 of a docker config, whose `auth` is base64 again.
  const twice = [...once].flatMap(base64Cores);
  return [
    ...[...plain].filter((bytes) => bytes.length >= SHORTEST_PLAIN).map((bytes) => ({ bytes, base64: false })),
    ...[...once, ...twice].filter((bytes) => bytes.length >= SHORTEST_BASE64).map((bytes) => ({ bytes, base64: true })),
  ];
}

/** A key is often logged line by line, or indented. Its armour and OpenSSH's fixed first line give nothing away. */
function keyLines(credential: string): string[] {
  const lines = credential.trim().split(/\r?\n/);
  if (lines.length === 1) return lines;
  return lines.filter((line) => /^\S{16,}$/.test(line) && !line.startsWith("b3BlbnNzaC1rZXktdjE"));
}

function escapings(text: string): string[] {
  const json = JSON.stringify(text).slice(1, -1);
  const goJson = json.replace(/[<>&]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);
  const form = new URLSearchParams({ v: text }).toString().slice(2);
  return [text, json, goJson, form, form.replaceAll("+", "%20"), text.replaceAll(" ", "+")];
}

/** At each of the three alignments, the characters that do not depend on what stands before or after. */
function base64Cores(bytes: string): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const padded = Buffer.from("\0".repeat(offset) + bytes, "latin1");
    const [start, end] = [Math.ceil((offset * 4) / 3), Math.floor((padded.length * 4) / 3)];
    return [padded.toString("base64").slice(start, end), padded.toString("base64url").slice(start, end)];
  });
}

/** A way of writing that has too many variants to list, and so is undone in the text instead. */
export interface Escaping {
  /** Finds the stretches of text that use it. */
  region: RegExp;
  /** Finds each escape within such a stretch. */
  sequence: RegExp;
  decode: (sequence: string) => string;
}

const JSON_ESCAPES: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };

export const escapingsToUndo: Escaping[] = [
  {
    region: /(?<![^\n])[^\n%]*%[^\n]*/g,
    sequence: /%[\da-f]{2}/gi,
    decode: (sequence) => String.fromCharCode(Number.parseInt(sequence.slice(1), 16)),
  },
  {
    region: /(?<![^\n])[^\n\\]*\\[^\n]*/g,
    sequence: /\\u[dD][89abAB][\da-fA-F]{2}\\u[\da-fA-F]{4}|\\u[\da-fA-F]{4}|\\["\\/bfnrt]/g,
    decode: (sequence) =>
      sequence[1] === "u"
        ? toBytes(JSON.parse(`"${sequence}"`))
        : (JSON_ESCAPES[sequence.charAt(1)] ?? sequence.slice(1)),
  },
  {
    // Base64 wrapped over lines, as base64(1) and PEM write it.
    region: /(?<![\w+/-])(?:(?=[\w+/-]{40})[\w+/-]+\r?\n[ \t]*)+[\w+/-]*/g,
    sequence: /\s+/g,
    decode: () => "",
  },
];
