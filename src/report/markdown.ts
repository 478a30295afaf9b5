// Only inside code is a subject's text safe from all of Markdown, HTML, mentions and automatic links.

import { cut, firstLine, printable } from "../util/text.ts";

export function code(text: string, limit = 300): string {
  const line = cut(firstLine(printable(text)), limit) || "-";
  const ticks = fenceFor(line, 1);
  return line.includes("`") ? `${ticks} ${line} ${ticks}` : ticks + line + ticks;
}

export function fenced(text: string, limit: number, language = "text"): string {
  const body = cut(printable(text).trimEnd(), limit);
  const fence = fenceFor(body, 3);
  return `${fence}${language}\n${body}\n${fence}`;
}

/** For prose of a scenario's author, which should read as prose. */
export function escaped(text: string): string {
  return printable(text)
    .replaceAll("\n", " ")
    .replace(/https?:\/\/[^\s<>`]+|[\\`*_[\]<>&~|]/g, (found) => (found.length > 1 ? found : `\\${found}`))
    .replace(/(?<!\w)@[\w/-]+/g, "`$&`");
}

function fenceFor(text: string, shortest: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), shortest));
}
