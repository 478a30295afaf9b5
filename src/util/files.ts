import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import * as z from "zod";
import { UsageError } from "./errors.ts";
import { cut, printable } from "./text.ts";

/** A function is called when the files before it have been written. */
type Content = string | AsyncIterable<string> | (() => Promise<string>);

/**
 * Writes each content to its path. A reader sees the old file or the new one, never a part, and none is replaced until
 * the disk has taken them all.
 */
export async function writeAtomically(contents: Record<string, Content>): Promise<void> {
  const suffix = `.${randomUUID()}.tmp`;
  const forEach = async (step: (file: string, content: Content) => Promise<unknown>): Promise<void> => {
    for (const [file, content] of Object.entries(contents)) {
      await step(file, content).catch((cause: unknown) => {
        throw cause instanceof UsageError ? cause : new Error(`cannot write ${file}`, { cause });
      });
    }
  };
  await forEach((file) => mkdir(dirname(file), { recursive: true }));
  try {
    await forEach(async (file, content) =>
      writeFile(file + suffix, typeof content === "function" ? await content() : content),
    );
    await forEach((file) => rename(file + suffix, file));
  } finally {
    await forEach((file) => rm(file + suffix, { force: true }));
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

/** Every file below a directory, by its relative path, with its text. */
export function textFilesIn(root: string): [string, string][] {
  return readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .map((file) => [relative(root, file), readFileSync(file, "utf8")]);
}
