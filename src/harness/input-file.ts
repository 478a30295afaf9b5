import { readFile, stat } from "node:fs/promises";
import { Lexer, Parser, parseDocument } from "yaml";
import * as z from "zod";
import { messageOf, UsageError } from "../process/errors.ts";

const MAX_DEPTH = 20;

/** Reads a text file that a user named, in UTF-8 or, given a byte order mark, UTF-16. */
export async function readInput(file: string, limitKiB: number): Promise<string> {
  const refuse = (error: unknown): never => {
    throw new UsageError(`cannot read ${file}: ${messageOf(error)}`);
  };
  if ((await stat(file).catch(refuse)).size > limitKiB * 1024) refuse(`it is larger than the limit of ${limitKiB} KiB`);
  const bytes = await readFile(file).catch(refuse);
  const mark = bytes.subarray(0, 2).toString("hex");
  return new TextDecoder({ fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8").decode(bytes);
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

/** The YAML library recurses, and running out of stack inside it can end the process. */
export function refuseDeepNesting(text: string, limit = MAX_DEPTH): void {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.length > limit) throw new Error(`it is nested more than ${limit} deep`);
  }
}
