import type { Status } from "../../verdict/schema.ts";
import { code } from "../markdown.ts";
import {
  commonFactsOf,
  describeFault,
  type Fault,
  type Heading,
  JOB_MARKS,
  type Matrix,
  type Summary,
  tableOf,
} from "./summary.ts";

const MOST_FAULTS = 10;
const SIGNS: Record<Status, string> = { passed: "✅", failed: "❌", error: "⚠️", "known-failure": "⚠️", skipped: "➖" };

/** The table, then what is wrong only in a pairing, and then each subject's own defects. */
export function renderMarkdown(matrix: Matrix): string {
  const { headline, clis, operators, pairings } = tableOf(matrix);
  // A bar ends a table's cell even inside code.
  const row = (texts: string[]): string => `| ${texts.map((text) => text.replaceAll("|", "\\|")).join(" | ")} |`;
  const named = ({ label, version }: Heading): string => code(label) + (version ? `<br>${code(version)}` : "");
  const table = [
    row(["CLI \\ operator", ...operators.map(named)]),
    row(["---", ...operators.map(() => "---")]),
    ...clis.map((cli) => row([named(cli), ...pairings.filter((each) => each.cli === cli).map(entry)])),
  ];
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [`### ${title}`, lines.map((line) => `- ${line}`).join("\n")] : [];
  const sections = [
    ...pairings.flatMap((each) => section(`${code(each.cli.label)} with ${code(each.operator.label)}`, details(each))),
    ...[...clis, ...operators].flatMap(({ label, faults }) =>
      section(`The defects of ${code(label)}`, faultLines(faults, false)),
    ),
  ];
  const facts = commonFactsOf(matrix).map(([label, value]) => `- ${label}: ${code(value)}`);
  const blocks = ["## Which func works with which operator?", headline.label, table.join("\n")];
  return `${[...blocks, facts.join("\n"), ...sections].join("\n\n")}\n`;
}

function entry({ cell, label, jobs }: Summary): string {
  const lines = jobs.map(({ name, status }) => `${SIGNS[JOB_MARKS[status].tone]} ${name}: ${JOB_MARKS[status].label}`);
  return [`[${label}](${cell.reportDir}/report.html)`, ...lines].join("<br>");
}

function details({ jobs, notes, faults }: Summary): string[] {
  return [
    ...jobs.flatMap(({ name, status, why }) => (why ? `${name}: ${JOB_MARKS[status].label}. ${code(why, 400)}` : [])),
    ...notes.slice(0, MOST_FAULTS).map((note) => code(note)),
    ...faultLines(faults, true),
  ];
}

function faultLines(faults: Fault[], withBlame: boolean): string[] {
  const more = faults.length - MOST_FAULTS;
  const lines = faults
    .slice(0, MOST_FAULTS)
    .map((fault) => `${describeFault(fault, withBlame)}: ${code(fault.title, 400)}`);
  return more > 0 ? [...lines, `${more} more in matrix.html`] : lines;
}
