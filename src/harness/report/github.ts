import { appendFile } from "node:fs/promises";
import type { Env } from "../../process/group.ts";
import type { Results } from "./schema.ts";
import { cut, firstLine, printable } from "./text.ts";
import * as say from "./wording.ts";

/** GitHub drops a summary over 1 MiB. These keep it under that even in three-byte characters. */
const MOST_PROBLEMS = 40;
const MOST_LINES = 100;
const LONGEST_TEXT = 2000;

/** Prints annotations, and adds to the job's summary and the step's outputs where GitHub names files for them. */
export async function publishToGitHub(report: Results, env: Env): Promise<void> {
  for (const annotation of annotationsOf(report)) console.log(annotation);
  if (env.GITHUB_STEP_SUMMARY) await appendFile(env.GITHUB_STEP_SUMMARY, summaryOf(report));
  if (env.GITHUB_OUTPUT) {
    const outputs = Object.entries({ verdict: report.verdict, partial: say.gapsOf(report) !== "", ...report.counts });
    await appendFile(env.GITHUB_OUTPUT, outputs.map(([name, value]) => `${name}=${value}\n`).join(""));
  }
}

export function annotationsOf(report: Results): string[] {
  const annotations = say.distinctProblemsOf(report).map(({ kind, id, text, rerun, gates }) => {
    const again = rerun ? `\n\nRun again: ${rerun}` : "";
    return annotation(gates ? "error" : "warning", `${id} (${kind})`, cut(text, LONGEST_TEXT) + again);
  });
  if (report.verdict === "passed" || report.verdict === "failed") return annotations;
  // First, because GitHub shows only ten errors of a step.
  const grounds = cut(report.error ?? say.groundsOf(report), LONGEST_TEXT);
  return [annotation("error", `func-conformance: ${say.VERDICTS[report.verdict]}`, grounds), ...annotations];
}

function annotation(severity: string, title: string, message: string): string {
  const encode = (text: string, special: RegExp): string => printable(text).replace(special, encodeURIComponent);
  return `::${severity} title=${encode(title, /[%\n:,]/g)}::${encode(message, /[%\n]/g)}`;
}

export function summaryOf(report: Results): string {
  const problems = say.distinctProblemsOf(report);
  const known = say.knownFailuresOf(report).map(({ id, reason, link }) => {
    return `${code(id)}: ${code(reason)}${link ? ` ([link](<${link.replace(/[<>\\]/g, encodeURIComponent)}>))` : ""}`;
  });
  const skips = say.skipsOf(report).map(([reason, ids]) => `${code(reason)} (${ids.length}): ${code(say.someOf(ids))}`);
  const blocks = [
    `## func-conformance: ${say.VERDICTS[report.verdict]}`,
    report.error === undefined ? say.groundsOf(report) : `The run did not finish:\n\n${fenced(report.error)}`,
    `**${say.countsOf(report)}**`,
    list(say.factsOf(report).map(([label, value]) => `${label}: ${code(value)}`)),
    ...problems.slice(0, MOST_PROBLEMS).flatMap(({ kind, id, title, text, rerun }) => {
      return [`### ${code(id)} (${kind})`, code(title), fenced(text), rerun ? fenced(rerun, "sh") : ""];
    }),
    problems.length > MOST_PROBLEMS ? `${problems.length - MOST_PROBLEMS} more are in report.html.` : "",
    known.length > 0 ? `### Known failures\n\n${list(known)}` : "",
    skips.length > 0 ? `### Skipped\n\n${list(skips)}` : "",
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

function list(items: string[]): string {
  const rest = items.length > MOST_LINES ? [`${items.length - MOST_LINES} more are in report.html.`] : [];
  return [...items.slice(0, MOST_LINES), ...rest].map((item) => `- ${item}`).join("\n");
}

/** Only inside code is text safe from all of Markdown, HTML, mentions and automatic links. */
function code(text: string): string {
  const line = cut(firstLine(printable(text)), 300) || "-";
  const ticks = fenceFor(line, 1);
  return line.includes("`") ? `${ticks} ${line} ${ticks}` : ticks + line + ticks;
}

function fenced(text: string, language = "text"): string {
  const body = cut(printable(text), LONGEST_TEXT);
  const fence = fenceFor(body, 3);
  return `${fence}${language}\n${body}\n${fence}`;
}

function fenceFor(text: string, shortest: number): string {
  return "`".repeat(Math.max(shortest, ...(text.match(/`+/g) ?? []).map((run) => run.length + 1)));
}
