import { builderLacks } from "./failures.ts";

const PIECE = /\s+|\\(.)|'([^']*)'|"((?:\\.|[^"\\])*)"|\$\{[^}]*\}|\$\w+|[^\s\\'"$]+|./gs;
const IN_QUOTES = /\\(["$\\])|\$\{[^}]*\}|\$\w+/g;

/**
 * Splits text at white space and removes its quotes, as a Dockerfile's words and BP_IMAGE_LABELS are read.
 * With `variables`, `$NAME` and `${NAME}` are replaced.
 */
export function splitWords(text: string, variables?: Map<string, string>): string[] {
  const expand = (reference: string): string => {
    if (!variables) return reference;
    const name = reference.replace(/^\$\{?|\}$/g, "");
    if (!/^\w+$/.test(name)) throw builderLacks(`the expansion ${reference}`);
    return variables.get(name) ?? "";
  };
  const words: string[] = [];
  let inWord = false;
  for (const [piece, escaped, single, double] of text.matchAll(PIECE)) {
    if (piece === '"' || piece === "'")
      throw new Error(`unexpected end of statement while looking for matching ${piece}`);
    const value =
      escaped ??
      single ??
      double?.replace(IN_QUOTES, (whole, character?: string) => character ?? expand(whole)) ??
      (/^\$./.test(piece) ? expand(piece) : piece);
    const isSpace = /^\s/.test(piece);
    if (!isSpace) words.push((inWord ? words.pop() : "") + value);
    inWord = !isSpace;
  }
  return words;
}

/** `NAME=VALUE`, split at the first equals sign. */
export function splitPair(word: string): [name: string, value: string] {
  const at = word.indexOf("=");
  if (at < 1) throw new Error(`can't find = in ${JSON.stringify(word)}. Must be of the form: name=value`);
  return [word.slice(0, at), word.slice(at + 1)];
}
