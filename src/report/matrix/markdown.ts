import { plural } from "../../util/text.ts";
import type { Status } from "../../verdict/schema.ts";
import { code } from "../markdown.ts";
import {
  type Cell,
  commonFactsOf,
  describeCounts,
  type Heading,
  headingsOf,
  headlineOf,
  type Matrix,
  type Summary,
  summarize,
} from "./summary.ts";

const MOST_REASONS = 5;
const SIGNS: Record<Status, string> = { passed: "✅", failed: "❌", error: "⚠️", "known-failure": "⚠️", skipped: "➖" };

/** The table, and below it why each pairing is as it is. */
export function renderMarkdown(matrix: Matrix): string {
  const [clis, operators] = [headingsOf(matrix, "cli"), headingsOf(matrix, "operator")];
  const cellsOf = ({ subject }: Heading): Cell[] => matrix.cells.filter(({ cli }) => cli === subject);
  // A bar ends a table's cell even inside code.
  const row = (texts: string[]): string => `| ${texts.map((text) => text.replaceAll("|", "\\|")).join(" | ")} |`;
  const named = ({ label, version }: Heading): string => code(label) + (version ? `<br>${code(version)}` : "");
  const table = [
    row(["CLI \\ operator", ...operators.map(named)]),
    row(["---", ...operators.map(() => "---")]),
    ...clis.map((cli) => row([named(cli), ...cellsOf(cli).map(entry)])),
  ];
  const sections = clis.flatMap((cli) =>
    cellsOf(cli).flatMap((cell, column) => [
      `### ${code(cli.label)} with ${code(operators[column]?.label ?? "")}`,
      details(summarize(cell.results)),
    ]),
  );
  const facts = commonFactsOf(matrix).map(([label, value]) => `- ${label}: ${code(value)}`);
  const blocks = ["## Which func works with which operator?", `${headlineOf(matrix).label}.`, table.join("\n")];
  return `${[...blocks, facts.join("\n"), ...sections].join("\n\n")}\n`;
}

function entry({ results, reportDir }: Cell): string {
  const { tone, label, partial, handOver } = summarize(results);
  return `${SIGNS[tone]} [${label}](${reportDir}/report.html)${partial ? " (partial)" : ""}<br>${handOver.label}`;
}

function details({ label, partial, handOver, notes, tallies, reasons }: Summary): string {
  const more = reasons.length - MOST_REASONS;
  const lines = [
    `**${label}**${partial ? ", and the run is partial" : ""}`,
    handOver.label + (handOver.why ? `: ${code(handOver.why)}` : ""),
    ...notes.map((note) => code(note)),
    ...tallies.map(({ label, counts }) => `${label}: ${describeCounts(counts)}`),
    ...reasons.slice(0, MOST_REASONS).map(({ id, blame, text, advice, alike }) => {
      return `${code(id)}${alike > 0 ? ` and ${alike} alike` : ""} (at fault: ${blame}${advice ? "; advice" : ""}): ${code(text, 400)}`;
    }),
    ...(more > 0 ? [`${plural(more, "more cause")} in the report`] : []),
  ];
  return lines.map((line) => `- ${line}`).join("\n");
}
