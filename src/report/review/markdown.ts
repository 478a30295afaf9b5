import { someOf } from "../faults.ts";
import { code, escaped, fenced } from "../markdown.ts";
import type { Finding, Review } from "./review.ts";
import { diffLinesOf, headlineOf, lineOf, remarksOf, sectionsOf } from "./wording.ts";

/** GitHub drops a job summary over 1 MiB. */
const MOST_LINES = 25;
const LONGEST_DIFF = 1000;

export function renderMarkdown(review: Review): string {
  const list = (items: string[]): string => {
    const more = items.length > MOST_LINES ? [`${items.length - MOST_LINES} more are in review.html.`] : [];
    return [...items.slice(0, MOST_LINES), ...more].map((item) => `- ${item}`).join("\n");
  };
  const untested = review.untested.map(({ file, lines }) => `${code(file)}: ${code(lines)}`);
  const blocks = [
    "## What does this change do?",
    `**${escaped(headlineOf(review))}**`,
    ...sectionsOf(review).flatMap(({ title, findings }) => [`### ${title}`, list(findings.map(item))]),
    ...(untested.length > 0 ? ["### Changed lines that no scenario reaches", list(untested)] : []),
    ...remarksOf(review).map(escaped),
    list(review.facts.map(([label, value]) => `${label}: ${code(value)}`)),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

function item(finding: Finding): string {
  const line = lineOf(finding).map((word) => (typeof word === "string" ? escaped(word) : code(word.code)));
  const diff = finding.examples.flatMap((example) => [
    `# ${example.scenario}: ${example.where}`,
    ...diffLinesOf(example).map(({ sign, text }) => `${sign} ${text}`),
  ]);
  const details = [
    "<details><summary>Before and after</summary>",
    fenced(diff.join("\n"), LONGEST_DIFF, "diff"),
    code(someOf(finding.scenarios)),
    "</details>",
  ];
  return `${line.join("")}\n${details.join("\n\n").replace(/^(?=.)/gm, "  ")}\n`;
}
