import { stripVTControlCharacters, styleText } from "node:util";

/** Control characters, direction overrides, and what XML cannot hold: lone surrogates, U+FFFE and U+FFFF. */
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu;

/** Leaves nothing that could drive a terminal or break a document. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/\r\n?/g, "\n").replace(UNPRINTABLE, "\ufffd");
}

/** GitHub's and Azure's runners obey these anywhere in a line, or at its start, and also where a later step prints it. */
const WORKFLOW_COMMAND =
  /##(?=(?:vso)?\[)|:(?=:)(?<=^[^\S\n]*:)|(?<![\w:]):(?=:(?:error|warning|notice|debug|(?:end)?group|echo|(?:add|set|save|stop|remove)-[a-z]+)\b)/gim;

/** Puts a space into each workflow command, so that a CI system that reads the terminal sees only text. */
export function defused(text: string): string {
  return text.replace(WORKFLOW_COMMAND, "$& ");
}

export type Style = Parameters<typeof styleText>[0];

/** The caller has decided on colour, since the text may be for another stream than stdout. */
export function styled(style: Style, text: string, colour: boolean): string {
  return colour ? styleText(style, text, { validateStream: false }) : text;
}

/** Keeps the start and the end, where causes are found, and says how much is missing between them. */
export function cut(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = text.slice(0, Math.ceil(limit / 2)).replace(/\p{Cs}$/u, "");
  const tail = text.slice(text.length - Math.floor(limit / 2)).replace(/^\p{Cs}/u, "");
  const gap = text.includes("\n") ? "\n" : " ";
  return `${head}${gap}[… ${text.length - head.length - tail.length} characters cut …]${gap}${tail}`;
}

export function firstLine(text: string): string {
  return text.trimStart().split("\n", 1)[0]?.trimEnd() ?? "";
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

export function indent(text: string, prefix = "  "): string {
  return text.replace(/^(?=.)/gm, prefix);
}

/** The lines that the cut went through are left out, since half a credential would escape redaction. */
export function joinedAtLines(start: string, end: string): string {
  const rest = end.includes("\n") ? end.slice(end.indexOf("\n") + 1) : "";
  return `${start.slice(0, start.lastIndexOf("\n") + 1)}[… cut …]\n${rest}`;
}
