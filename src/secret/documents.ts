// Text to values, within limits. No message quotes the text, which holds credentials.
import { Composer, CST, Lexer, LineCounter, Parser, type Tags } from "yaml";
import { parseJson } from "../credentials/encoding.ts";
import { UsageError } from "../util/errors.ts";
import { MAX_TOKENS, TOO_MANY_TOKENS } from "../util/input-file.ts";

export const MAX_INPUT_BYTES = 8 * 1024 * 1024;
const MAX_DEPTH = 100;
const MAX_ALIASES = 100;
const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep`;
const TOO_MANY_ALIASES = `expands more than ${MAX_ALIASES} YAML aliases in one document`;

/** The documents of a YAML stream, or of JSON values that follow one another. */
export function parseDocuments(text: string, source: string): unknown[] {
  const refuse = (problem: string): never => {
    throw new UsageError(`${source} ${problem}`);
  };
  // Files that were joined keep their byte order marks.
  const clean = text.replace(/\r\n?/g, "\n").replace(/^\uFEFF/gm, "");
  const json = parseJson(`[${clean.replace(/\}\s*^\{/gm, "},{")}]`);
  const documents = Array.isArray(json) ? json : parseYaml(clean, refuse);
  checkExpansion(documents, refuse);
  return documents;
}

type Refuse = (problem: string) => never;

function parseYaml(text: string, refuse: Refuse): unknown[] {
  const lines = new LineCounter();
  lines.addNewLine(0);
  // Kubernetes reads YAML 1.1, but leaves dates as text. Charts often repeat a label, and the last one counts.
  const customTags = (tags: Tags): Tags => tags.filter((tag) => typeof tag === "string" || !/timestamp$/.test(tag.tag));
  const composer = new Composer({ version: "1.1", customTags, uniqueKeys: false, logLevel: "silent" });

  return Array.from(composer.compose(limitedTokens(text, new Parser(lines.addNewLine), refuse)), (document) => {
    const [error] = document.errors;
    if (error) {
      const { line, col } = lines.linePos(error.pos[0]);
      const fault = error.code.toLowerCase().replaceAll("_", " ");
      refuse(`is not valid YAML or JSON at line ${line}, column ${col} (${fault})`);
    }
    try {
      return document.toJS({ maxAliasCount: MAX_ALIASES + 1 });
    } catch (cause) {
      const excessive = cause instanceof RangeError || String(cause).includes("Excessive alias count");
      return refuse(excessive ? TOO_MANY_ALIASES : "has a YAML alias or merge key that refers to nothing usable");
    }
  });
}

// The limits are applied as the text is read, before the recursive composer sees any of it.
function* limitedTokens(text: string, parser: Parser, refuse: Refuse): Generator<CST.Token> {
  let aliases = 0;
  let tokens = 0;
  let previous = "";
  for (const lexeme of new Lexer().lex(text)) {
    const type = previous === CST.SCALAR ? "scalar" : CST.tokenType(lexeme);
    if (type === "doc-start") [aliases, tokens] = [0, 0];
    if (++tokens > MAX_TOKENS) refuse(TOO_MANY_TOKENS);
    if (type === "alias" && ++aliases > MAX_ALIASES) refuse(TOO_MANY_ALIASES);
    previous = lexeme;
    yield* parser.next(lexeme);
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > MAX_DEPTH + 2) refuse(TOO_DEEP);
  }
  yield* parser.end();
}

// Aliases can make a value much larger than its text, or circular.
function checkExpansion(documents: unknown[], refuse: Refuse): void {
  let size = 0;
  const visit = (value: unknown, depth: number): void => {
    size += typeof value === "string" ? value.length : 1;
    if (size > MAX_INPUT_BYTES) refuse("is larger than 8 MiB once its aliases are expanded");
    if (typeof value !== "object" || value === null) return;
    if (depth > MAX_DEPTH) refuse(TOO_DEEP);
    for (const child of Object.values(value)) visit(child, depth + 1);
  };
  visit(documents, 0);
}
