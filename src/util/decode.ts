// The one place where bytes that a user saved become text.
import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** Its message has no subject, so that the caller can put the file's name in front. It quotes nothing. */
export class UndecodableError extends Error {
  override name = "UndecodableError";
}

/** The Encoding Standard's "decode": UTF-8, or UTF-16 with a byte order mark. The mark is not part of the text. */
export function decodeText(bytes: Uint8Array): string {
  const text = legacyHookDecode(bytes);
  // The call does not throw: it leaves U+FFFD for what it cannot decode, and NUL for the padding of wider encodings.
  const fault = text.search(isUtf8(bytes) ? /\0/ : /[\0\uFFFD]/);
  if (fault < 0) return text;
  const line = text.slice(0, fault).split("\n").length;
  throw new UndecodableError(
    `is not text in UTF-8, or in UTF-16 with a byte order mark (line ${line}); save it as UTF-8`,
  );
}
