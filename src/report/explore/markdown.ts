import { code, fenced } from "../markdown.ts";
import { type Exploration, type Finding, headlineOf, reachOf, remarkOn, sectionsOf } from "./exploration.ts";

/** In characters. GitHub takes a summary of up to 1 MiB. */
const LIMITS = { text: 2_000, script: 12_000 };
const MOST_IN_FULL = 30;

export function renderMarkdown(exploration: Exploration): string {
  const { errors, facts, again } = exploration;
  const blocks = [
    "## What has nobody thought of?",
    `**${headlineOf(exploration)}.** ${reachOf(exploration)}`,
    ...sectionsOf(exploration).flatMap(({ title, findings }) => [
      `### ${title}`,
      ...findings.map((finding, at) => (finding.known || at >= MOST_IN_FULL ? line(finding) : inFull(finding))),
    ]),
    ...(errors.length > 0 ? ["### What could not be checked", fenced(errors.join("\n\n"), LIMITS.script)] : []),
    facts.map(([name, value]) => `- ${name}: ${code(value)}`).join("\n"),
    "To play the same cases:",
    fenced(again, LIMITS.text, "sh"),
  ];
  return `${blocks.join("\n\n")}\n`;
}

const line = (finding: Finding): string => `- ${code(finding.summary)} (${remarkOn(finding)})`;

function inFull(finding: Finding): string {
  const { reason, scenario, steps } = finding;
  return [
    line(finding),
    "<details><summary>Its shortest history</summary>",
    fenced(reason, LIMITS.text),
    ...(scenario ? [fenced(scenario, LIMITS.script, "ts"), fenced(steps.join("\n"), LIMITS.script, "sh")] : []),
    "</details>",
  ].join("\n\n");
}
