import { isUtf8 } from "node:buffer";

/** Standard base64 as Go reads it, or undefined. `Buffer.from` alone would return junk for invalid input. */
export function decodeBase64(text: string, padding: "required" | "optional"): Buffer | undefined {
  const joined = text.replace(/[\r\n]/g, "");
  const digits = joined.replace(/={1,2}$/, "");
  if (/[^A-Za-z0-9+/]/.test(digits) || digits.length % 4 === 1) return undefined;
  if ((padding === "required" || digits !== joined) && joined.length % 4 !== 0) return undefined;
  return Buffer.from(digits, "base64");
}

/** Splits `user:password` at its first colon. */
export function splitAuth(bytes: Buffer): { username: string; password: string } | undefined {
  const colon = bytes.indexOf(":");
  if (colon < 0) return undefined;
  return { username: bytes.toString("utf8", 0, colon), password: bytes.toString("utf8", colon + 1) };
}

/** A loop, because the regular expression for this is quadratic. */
export function trimLineEnds(text: string): string {
  let end = text.length;
  while (text[end - 1] === "\n" || text[end - 1] === "\r") end--;
  return text.slice(0, end);
}

/** Unicode text without its byte order mark, or undefined for anything else. */
export function decodeText(input: Uint8Array): string | undefined {
  const text = decodeUnicode(Buffer.from(input));
  return text?.includes("\0") ? undefined : text?.replace(/^\uFEFF/, "");
}

// Without a mark, the zero bytes of the first character tell, since it is ASCII in JSON and YAML.
function decodeUnicode(bytes: Buffer): string | undefined {
  const start = bytes.toString("hex", 0, 4);
  if (/^(fffe|..00)0000/.test(start)) return decodeUtf32(bytes, "readUInt32LE");
  if (/^0000/.test(start)) return decodeUtf32(bytes, "readUInt32BE");
  const big = /^(feff|00..)/.test(start);
  if (!big && !/^(fffe|..00)/.test(start)) return isUtf8(bytes) ? bytes.toString() : undefined;
  return bytes.length % 2 === 0 ? (big ? bytes.swap16() : bytes).toString("utf16le") : undefined;
}

function decodeUtf32(bytes: Buffer, read: "readUInt32LE" | "readUInt32BE"): string | undefined {
  if (bytes.length % 4 !== 0) return undefined;
  const points = Array.from({ length: bytes.length / 4 }, (_, index) => bytes[read](index * 4));
  return points.every((point) => point <= 0x10ffff)
    ? points.map((point) => String.fromCodePoint(point)).join("")
    : undefined;
}

/** Undefined when the text is not JSON. The parser's own message is dropped, because it quotes the text. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Every non-null value of a member, in order. As in Go, the letter case of its name does not count. */
export function membersNamed(object: Record<string, unknown>, name: string): unknown[] {
  const wanted = name.toLowerCase();
  return Object.keys(object)
    .filter((key) => key.toLowerCase() === wanted && object[key] !== null)
    .map((key) => object[key]);
}

/** Names an entry in a message. Only a plain host and path are shown, since a key can hold a password too. */
export function describeEntry(key: string): string {
  const plain = /^(https?:\/\/)?(localhost|[\w*-]+\.[\w*.-]+)(:\d+)?(\/[\w./-]*)?$/;
  return key.length <= 200 && plain.test(key) ? `the entry for ${key}` : "an entry whose key is no registry name";
}
