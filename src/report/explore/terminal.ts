import { cut, defused, indent, printable, styled } from "../../util/text.ts";
import { type Exploration, type Finding, headlineOf, reachOf, remarkOn, sectionsOf } from "./exploration.ts";

const LONGEST = 300;
const MOST_IN_FULL = 5;

/** The line that says what a step of several lines writes. */
function opening(step: string): string {
  const lines = step.split("\n");
  return lines.length === 1 ? step : `${lines.find((line) => line.includes("<<")) ?? lines[0]} …`;
}

/** A new finding comes with its scenario and its commands. Those that write a file or an object are whole only in the files. */
export function formatExploration(exploration: Exploration, colour: boolean): string {
  const bold = (text: string): string => styled("bold", text, colour);
  const plain = (text: string): string => defused(printable(text));
  const entry = (finding: Finding, at: number): string => {
    const line = plain(`${cut(finding.summary, LONGEST)} [${remarkOn(finding)}]`);
    if (finding.known || at >= MOST_IN_FULL) return line;
    const commands = finding.steps.filter((step) => !step.startsWith("#")).map(opening);
    const parts = finding.scenario ? [commands.join("\n"), finding.scenario] : [finding.reason];
    return `${line}\n\n${indent(plain(parts.join("\n\n")), "    ")}\n`;
  };
  const blocks = [
    ...sectionsOf(exploration).map(({ title, findings }) => [bold(`── ${title}`), ...findings.map(entry)].join("\n")),
    ...exploration.errors.map((error) => `Not checked: ${plain(cut(error, 4 * LONGEST))}`),
    `Again: ${plain(exploration.again)}`,
    `${reachOf(exploration)}\n${bold(`${headlineOf(exploration)}.`)}`,
  ];
  return blocks.join("\n\n");
}
