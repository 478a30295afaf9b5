import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { Lexer, Parser, parseDocument } from "yaml";
import * as z from "zod";
import { decodeText } from "./decode.ts";
import { codeOf, messageOf, UsageError } from "./errors.ts";

const MAX_DEPTH = 20;
/** The YAML library keeps several hundred bytes for each token of the document that it is reading. */
const MAX_TOKENS = 300_000;

/** Reads a text file that a user named. It may be a pipe, whose size shows only as it is read. */
export async function readInput(file: string, limitKiB: number): Promise<string> {
  // YAML ends a line at a lone CR, but its library does not, and would take a whole file for one comment.
  return textOf(await readBytes(createReadStream(file), file, limitKiB), file).replace(/\r(?!\n)/g, "\n");
}

export async function readBytes(stream: Readable, source: string, limitKiB: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > limitKiB * 1024) throw new Error(`it is larger than the limit of ${limitKiB} KiB`);
    }
  } catch (error) {
    throw new UsageError(`cannot read ${source}: ${codeOf(error) === "ENOENT" ? "no such file" : messageOf(error)}`);
  }
  return Buffer.concat(chunks);
}

export function textOf(bytes: Buffer, source: string): string {
  try {
    return decodeText(bytes);
  } catch (error) {
    throw new UsageError(`${source} ${messageOf(error)}`);
  }
}

/** Reads a small YAML or JSON file that has to fit a schema. An empty file is an empty mapping. */
export async function readSettings<T>(file: string, schema: z.ZodType<T>): Promise<T> {
  const text = await readInput(file, 64);
  let value: unknown;
  try {
    refuseDeepNesting(text);
    const document = parseDocument(text);
    if (document.errors[0]) throw document.errors[0];
    value = document.toJS();
  } catch (error) {
    throw new UsageError(`${file} is not one valid YAML document: ${messageOf(error).split("\n")[0]}`);
  }
  const parsed = schema.safeParse(value ?? {});
  if (!parsed.success) throw new UsageError(`${file} is not valid:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

/** The YAML library recurses, and running out of stack inside it can end the process. So can running out of memory. */
export function refuseDeepNesting(text: string): void {
  const parser = new Parser();
  let tokens = 0;
  for (const lexeme of new Lexer().lex(text)) {
    tokens = lexeme === "---" ? 0 : tokens + 1;
    if (tokens > MAX_TOKENS) throw new Error("it has more than 300,000 YAML tokens in one document");
    Array.from(parser.next(lexeme));
    if (parser.stack.length > MAX_DEPTH) throw new Error(`it is nested more than ${MAX_DEPTH} deep`);
  }
}
