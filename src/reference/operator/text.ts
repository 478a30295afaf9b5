import { createHash } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
import { parseImageReference } from "../../oci/reference.ts";

/** A short name for some values. Status is public, so never pass it a credential. */
export function fingerprint(...values: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(values)).digest("hex").slice(0, 16);
}

/** Keeps both ends of a long text: the start says what failed, and the end usually says why. */
export function shorten(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = Math.floor(limit / 4);
  const short = `${text.slice(0, head)} [...] ${text.slice(head + 7 - limit)}`;
  // A character that was cut in half would come back changed from the API server, and be written again for ever.
  return Buffer.from(short).toString();
}

/** A program's output with no terminal codes, and none of these secrets in any usual encoding. */
export function redact(output: string, secrets: string[]): string {
  const forms = secrets.flatMap((secret) => [
    secret,
    encodeURIComponent(secret),
    JSON.stringify(secret).slice(1, -1),
    Buffer.from(secret).toString("base64").replace(/=+$/, ""),
  ]);
  return forms
    .filter(Boolean)
    .sort((one, other) => other.length - one.length)
    .reduce((text, form) => text.replaceAll(form, "***"), stripVTControlCharacters(output))
    .trim();
}

/** Whether an image's revision label, such as 1a2b3c4, is this commit and nothing more. */
export function labelsCommit(label: string | undefined, commit: string | undefined): boolean {
  return Boolean(label && label.length >= 7 && commit?.startsWith(label));
}

export function repositoryOf(image: string): string {
  try {
    const { host, repository } = parseImageReference(image);
    return `${host}/${repository}`;
  } catch {
    return image;
  }
}
