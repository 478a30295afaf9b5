// What all pages have in common.

import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { packagePath } from "../util/package-root.ts";
import { formatDuration } from "../util/text.ts";
import type { Results } from "../verdict/schema.ts";
import { type Content, Markup, markup } from "./markup.ts";

interface Page {
  title: string;
  /** Files in page/. */
  styles: string[];
  scripts: string[];
  body: Markup;
}

/** One file that needs no server and no network. */
export async function htmlPage({ title, styles, scripts, body }: Page): Promise<string> {
  const style = await assets(...styles);
  const modules = await Promise.all(scripts.map((name) => assets(name)));
  // Should a subject's text ever get through as markup, the browser still runs and fetches nothing for it.
  const policy = `default-src 'none'; style-src ${hash(style)}; script-src ${modules.map(hash).join(" ")}`;
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · func-conformance</title>
<style>${style}</style>
</head>
<body>
${body}
${modules.map((module) => markup`<script type="module">${module}</script>\n`)}</body>
</html>
`.source;
}

/** Its button needs theme.js. */
export function masthead({ startedAt, durationMs }: Pick<Results, "startedAt" | "durationMs">): Markup {
  const started = `${startedAt.slice(0, 16).replace("T", " ")} UTC`;
  return markup`<p class="masthead"><strong>func-conformance</strong> <span>${started} · ${formatDuration(durationMs)}</span>
<button type="button" id="page:theme" hidden>Switch theme</button></p>`;
}

export function factList(facts: [label: string, value: Content][]): Markup {
  const rows = facts.map(([label, value]) => markup`<div><dt>${label}</dt><dd>${value}</dd></div>`);
  return markup`<dl class="facts">${rows}</dl>`;
}

async function assets(...names: string[]): Promise<Markup> {
  const texts = await Promise.all(names.map((name) => readFile(packagePath("src/report/page", name), "utf8")));
  // The browser hashes what it has parsed, and parsing turns CRLF into LF.
  return new Markup(texts.join("\n").replaceAll("\r\n", "\n"));
}

function hash({ source }: Markup): string {
  return `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
}
