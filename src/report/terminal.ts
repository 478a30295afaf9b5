import { shellCommand } from "../process/shell.ts";
import { cut, defused, plural, printable, type Style, styled } from "../util/text.ts";
import type { Results } from "../verdict/schema.ts";
import { type Fault, headingOf, someOf, textOf } from "./faults.ts";
import { type Cause, groupsOf, isFileable } from "./problems.ts";
import * as say from "./wording.ts";

/** The end of a run's output. Its last line is the counts, and has no line break after it. */
export function formatVerdict(
  report: Results,
  { colour = false, reportDir }: { colour?: boolean; reportDir?: string } = {},
): string {
  const paint = (style: Style, text: string): string => styled(style, printable(text), colour);
  // With a bar before it, no line of a subject's can pass for one of ours.
  const quote = (text: string): string[] =>
    printable(text)
      .split("\n")
      .map((line) => `  ${paint("dim", "│")} ${line}`.trimEnd());
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint("bold", title), ...lines.map((line) => `  ${printable(line)}`)] : [];

  const label = (name: string, text?: string): string[] =>
    text ? [`  ${paint("dim", `${name}:`)} ${printable(text).replaceAll("\n", " ")}`] : [];
  const fault = (each: Fault): string[] => [
    `  ${paint("bold", headingOf(each))}`,
    ...quote(textOf(each)),
    ...label("At", each.location),
  ];
  const problem = ({ kind, id, title, faults, notes, promise, rerun, gates, alike }: Cause): string[] => [
    `${paint(gates && kind !== "error" ? "red" : "yellow", kind.toUpperCase())} ${paint("bold", id)}: ${printable(title)}`,
    ...faults.flatMap(fault),
    ...notes.map((note) => `  ${printable(note).replaceAll("\n", " ")}`),
    ...label("Promise", promise),
    ...label("Run again", rerun),
    ...label(
      "The same in",
      someOf(
        alike.map((other) => other.id),
        20,
      ),
    ),
  ];
  const groups = groupsOf(report);
  const problems = groups.flatMap(({ title, causes }) => [[paint("bold", `── ${title}`)], ...causes.map(problem)]);
  const fileable = groups.flatMap(({ causes }) => causes).find(isFileable);
  const issue = fileable && reportDir !== undefined && ["report", "issue", reportDir, "--scenario", fileable.id];
  const known = say.knownFailuresOf(report).map(({ id, reason, link }) => {
    return `${id}: ${cut(reason, 200)}${link ? ` (${link})` : ""}`;
  });
  const skips = say.skipsOf(report).map(([reason, ids]) => `${reason} (${ids.length}): ${someOf(ids)}`);
  const unfinished = report.scenarios.filter(({ attempts }) => attempts.length === 0).map(({ id }) => id);
  const tone = ({ passed: "green", failed: "red", "nothing-ran": "yellow", error: "yellow" } as const)[report.verdict];

  const text = [
    ...problems,
    report.error?.trim().includes("\n") ? [`${paint("yellow", "ERROR")} in the run`, ...quote(report.error)] : [],
    section(
      "A bug report, with the state and the steps to reproduce it",
      issue ? [shellCommand(["npx", "func-conformance", ...issue])] : [],
    ),
    section("Known failures", known),
    section("The baseline needs rewriting", say.baselineNotice(report, reportDir)?.split("\n") ?? []),
    section(
      "Not checked",
      say.uncheckedOf(report).map(({ id, text }) => `${id}: ${text}`),
    ),
    section("Skipped", skips),
    section(`${plural(unfinished.length, "scenario")} cut short`, unfinished.length > 0 ? [someOf(unfinished)] : []),
    say.factsOf(report).map(([label, value]) => paint("dim", label.padEnd(16)) + printable(value)),
    [
      `${paint(tone, `${say.verdictLabel(report)}.`)} ${printable(say.groundsOf(report))}`,
      say.checkCountsOf(report),
      say.countsOf(report),
    ],
  ]
    .filter((block) => block.length > 0)
    .map((block) => block.join("\n"))
    .join("\n\n");
  return defused(text);
}
