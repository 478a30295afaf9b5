import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import * as z from "zod";
import { UsageError } from "../../process/errors.ts";
import { cut, printable } from "./text.ts";

/** A reader sees the old file or the new one, never a part. */
export async function writeAtomically(file: string, content: string): Promise<void> {
  const draft = `${file}.${randomUUID()}.tmp`;
  await mkdir(dirname(file), { recursive: true });
  try {
    await writeFile(draft, content);
    await rename(draft, file);
  } catch (cause) {
    throw new Error(`cannot write ${file}`, { cause });
  } finally {
    await rm(draft, { force: true });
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
