import { appendFile } from "node:fs/promises";
import type { Env } from "../process/group.ts";
import { cut, defused, printable } from "../util/text.ts";
import { compare } from "../verdict/compare.ts";
import type { Defect } from "../verdict/defects.ts";
import type { Results } from "../verdict/schema.ts";
import { describeComparison, formatComparison } from "./comparison.ts";
import { defectsIn } from "./defect-list.ts";
import { marksOf, ownerOf, tallyOf } from "./defects.ts";
import { someOf } from "./faults.ts";
import { code, escaped, fenced } from "./markdown.ts";
import { type Cause, groupsOf } from "./problems.ts";
import * as say from "./wording.ts";

/** GitHub drops a summary over 1 MiB. These keep it under that even in three-byte characters. */
const MOST_PROBLEMS = 20;
const MOST_DEFECTS = 100;
const MOST_LINES = 50;
const LONGEST_TEXT = 1500;
const LONGEST_CAUSE = 5000;

/** Prints annotations, and adds to the job's summary and the step's outputs where GitHub names files for them. */
export async function publishToGitHub(report: Results, dir: string, env: Env): Promise<void> {
  for (const annotation of annotationsOf(report)) console.log(annotation);
  if (env.GITHUB_STEP_SUMMARY) await appendFile(env.GITHUB_STEP_SUMMARY, summaryOf(report, dir));
  await setOutputs(outputsOf(report), env);
}

export function outputsOf(report: Results): Record<string, unknown> {
  return { verdict: report.verdict, partial: say.gapsOf(report) !== "", ...report.counts };
}

export async function setOutputs(outputs: Record<string, unknown>, { GITHUB_OUTPUT: file }: Env): Promise<void> {
  const lines = Object.entries(outputs).map(([name, value]) => `${name}=${value}\n`);
  if (file) await appendFile(file, lines.join(""));
}

/** Adds what changed since an earlier run to the job's summary, and the output `regressed`. */
export async function publishComparison(base: Results, report: Results, env: Env): Promise<void> {
  // Beside a base in which nothing ran, a lost feature would look like no change.
  if (base.error !== undefined) {
    const why = cut(base.error, LONGEST_TEXT);
    return console.log(
      annotation("warning", "func-conformance: the base run did not finish, so nothing is compared", why),
    );
  }
  const changes = compare(base, report);
  const comparison = describeComparison(changes, base, report);
  const sections = comparison.sections.map(({ title, lines }) => {
    return `### ${title}\n\n${list(lines.map(({ name, text }) => `${code(name)}: ${code(text)}`))}`;
  });
  const differences = list(comparison.differences.map((difference) => code(difference)));
  const blocks = ["## Compared with the base", `**${comparison.summary}**`, differences, ...sections].filter(Boolean);
  console.log(formatComparison(comparison));
  if (env.GITHUB_STEP_SUMMARY) await appendFile(env.GITHUB_STEP_SUMMARY, `\n${blocks.join("\n\n")}\n`);
  await setOutputs({ regressed: changes.regressed }, env);
}

export function annotationsOf(report: Results): string[] {
  const causes = groupsOf(report).flatMap((group) => group.causes);
  const annotations = causes.map(({ kind, id, basis, harm, faults, notes, rerun, gates, alike }) => {
    const same = alike.length > 0 ? `\n\nThe same in: ${someOf(alike.map((other) => other.id))}` : "";
    const again = rerun ? `\n\nRun again: ${rerun}` : "";
    const title = `${id} (${[kind, basis, harm].filter(Boolean).join("; ")})`;
    return annotation(
      gates ? "error" : "warning",
      title,
      cut(say.explain(faults, notes), LONGEST_CAUSE) + same + again,
    );
  });
  if (report.verdict === "passed" || report.verdict === "failed") return annotations;
  // First, because GitHub shows only ten errors of a step.
  const grounds = cut(report.error ?? say.groundsOf(report), LONGEST_TEXT);
  return [annotation("error", `func-conformance: ${say.verdictLabel(report)}`, grounds), ...annotations];
}

export function annotation(severity: string, title: string, message: string): string {
  const encode = (text: string, special: RegExp): string =>
    defused(printable(text)).replace(special, encodeURIComponent);
  return `::${severity} title=${encode(title, /[%\n:,]/g)}::${encode(message, /[%\n]/g)}`;
}

export function summaryOf(report: Results, dir?: string): string {
  const groups = groupsOf(report);
  const shown = groups.flatMap(({ causes }) => causes).slice(0, MOST_PROBLEMS);
  const notice = say.baselineNotice(report, dir);
  const unchecked = say.uncheckedOf(report).map(({ id, text }) => `${code(id)}: ${code(text)}`);
  const known = say.knownFailuresOf(report).map(({ id, reason, link }) => {
    return `${code(id)}: ${code(reason)}${link ? ` ([link](<${link.replace(/[<>\\]/g, encodeURIComponent)}>))` : ""}`;
  });
  const skips = say.skipsOf(report).map(([reason, ids]) => `${code(reason)} (${ids.length}): ${code(someOf(ids))}`);
  const blocks = [
    `## func-conformance: ${say.verdictLabel(report)}`,
    report.error === undefined
      ? say.groundsOf(report)
      : `The run did not finish:\n\n${fenced(report.error, LONGEST_TEXT)}`,
    ...defectBlocks(defectsIn(report)),
    `**${say.countsOf(report)}**`,
    say.checkCountsOf(report),
    list(say.factsOf(report).map(([label, value]) => `${label}: ${code(value)}`)),
    ...groups.flatMap(({ title, causes }) => [
      `### ${title}`,
      ...causes.filter((cause) => shown.includes(cause)).flatMap(causeBlocks),
      more(causes.filter((cause) => !shown.includes(cause)).length),
    ]),
    notice ? `### The baseline needs rewriting\n\n${fenced(notice, LONGEST_TEXT)}` : "",
    unchecked.length > 0 ? `### Not checked\n\n${list(unchecked)}` : "",
    known.length > 0 ? `### Known failures\n\n${list(known)}` : "",
    skips.length > 0 ? `### Skipped\n\n${list(skips)}` : "",
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

function defectBlocks(defects: Defect[]): string[] {
  const open = defects.filter(({ excused }) => !excused);
  const rows = open.slice(0, MOST_DEFECTS).map((defect) => {
    const { id, title, harm, scenarios, listed } = defect;
    // A bar ends a cell even inside code.
    const words = listed ? escaped(title) : code(title).replace(/\\*\|/g, "\\|");
    const link = listed?.link ? ` ([link](<${listed.link}>))` : "";
    return `| ${[code(id), ...marksOf(defect)].join(" ")} | ${harm} | ${ownerOf(defect)} | ${words}${link} | ${scenarios.length} |`;
  });
  const table = ["| Defect | Harm | Owner | What happens | Scenarios |", "| --- | --- | --- | --- | --- |", ...rows];
  if (defects.length === 0) return [];
  return [`### ${tallyOf(defects)}`, rows.length > 0 ? table.join("\n") : "", more(open.length - rows.length)];
}

function causeBlocks({ kind, id, title, faults, notes, promise, rerun, attempt, alike }: Cause): string[] {
  const { state = [], steps = [] } = attempt ?? {};
  const folded = (summary: string, body: string, language: string): string =>
    body && `<details><summary>${summary}</summary>\n\n${fenced(body, LONGEST_TEXT, language)}\n\n</details>`;
  const facts = { Promise: promise, "The same in": someOf(alike.map((other) => other.id)) };
  return [
    `#### ${code(id)} (${kind})`,
    code(title),
    fenced(say.explain(faults, notes), LONGEST_CAUSE),
    list(Object.entries(facts).flatMap(([label, value]) => (value ? `${label}: ${code(value)}` : []))),
    folded("State", state.map((each) => `# ${each.title}\n${each.text.trimEnd()}`).join("\n\n"), "text"),
    folded("Steps", steps.join("\n"), "sh"),
    rerun ? fenced(rerun, 600, "sh") : "",
  ];
}

function list(items: string[]): string {
  const lines = [...items.slice(0, MOST_LINES), more(items.length - MOST_LINES)];
  return lines.flatMap((line) => (line ? `- ${line}` : [])).join("\n");
}

function more(count: number): string {
  return count > 0 ? `${count} more ${count === 1 ? "is" : "are"} in report.html.` : "";
}
