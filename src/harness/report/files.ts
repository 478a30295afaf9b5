import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { buffer } from "node:stream/consumers";
import { z } from "zod";
import { codeOf, messageOf, UsageError } from "../../process/errors.ts";
import { cut, printable } from "./text.ts";

/** A reader sees the old file or the new one, never a part. */
export async function writeAtomically(file: string, content: string): Promise<void> {
  const draft = `${file}.${randomUUID()}.tmp`;
  await mkdir(dirname(file), { recursive: true });
  try {
    await writeFile(draft, content);
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Returns nothing if there is no such file. */
export async function readText(file: string, maxMiB: number): Promise<string | undefined> {
  const limit = maxMiB * 2 ** 20;
  try {
    const bytes = await buffer(createReadStream(file, { end: limit }));
    if (bytes.length > limit) throw new Error(`it is larger than ${maxMiB} MiB`);
    // Windows PowerShell redirects output as UTF-16.
    const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8";
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw new UsageError(`cannot read ${file}: ${messageOf(error)}`);
  }
}

/** `what` completes "FILE is not ...". */
export function validate<T>(schema: z.ZodType<T>, value: unknown, file: string, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.slice(0, 5).map(({ path, message }) => {
    return `\n  ${cut(printable(`${z.core.toDotPath(path) || "top level"}: ${message}`), 300)}`;
  });
  throw new UsageError(`${file} is not ${what}:${faults.join("")}`);
}
