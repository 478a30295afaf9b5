import { decodeText } from "../util/decode.ts";
import { decodeBase64 } from "../util/go-formats.ts";

/** What keeps a text from being standard, padded base64, if it nearly is. */
export function slipInBase64(text: string): string | undefined {
  if (decodeBase64(text, "optional")) return "lacks its base64 padding";
  if (decodeBase64(text.replace(/\s/g, ""), "required"))
    return "has white space in its base64; encode it with base64 -w0";
  const isUrlSafe = text.endsWith("=") && decodeBase64(text.replace(/[-_]/g, "A"), "required");
  return isUrlSafe ? "is in the URL-safe alphabet, not in standard base64" : undefined;
}

/** Splits `user:password` at its first colon. */
export function splitAuth(bytes: Buffer): { username: string; password: string } | undefined {
  const colon = bytes.indexOf(":");
  if (colon < 0) return undefined;
  return { username: bytes.toString("utf8", 0, colon), password: bytes.toString("utf8", colon + 1) };
}

/** What a shell left in a login, which no registry would then take. */
export function slipInLogin({ username, password }: { username: string; password: string }): string | undefined {
  if (username.includes("\0")) return "the login is in UTF-16; encode it as UTF-8";
  if (username.startsWith("\uFEFF")) return "the login starts with a byte order mark; encode it without one";
  if (/^-[en]+ /.test(username)) return "the user name starts with an option of echo; use printf";
  if (/^["'‘“]/.test(username)) return "the user name starts with a quote, which a shell such as cmd keeps";
  if (/^[ \t]|[ \t]$/.test(username)) return "the user name starts or ends with a space";
  return password.endsWith(" \r\n") ? "the password ends in the space and line break that cmd's echo adds" : undefined;
}

/** Without the line break that echo adds. A key file as a password, such as Google's, is JSON and may end in one. */
export function passwordIn(written: string): string {
  return isRecord(parseJson(written)) ? written : trimLineEnds(written);
}

/** A loop, because the regular expression for this is quadratic. */
export function trimLineEnds(text: string): string {
  let end = text.length;
  while (text[end - 1] === "\n" || text[end - 1] === "\r") end--;
  return text.slice(0, end);
}

/** Undefined when it is not JSON. The parser's own message is dropped, because it quotes the text. */
export function parseJson(content: string | Uint8Array): unknown {
  try {
    return JSON.parse(typeof content === "string" ? content : decodeText(content));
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
