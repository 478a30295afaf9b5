import type { Results } from "./schema.ts";
import { cut, plural, printable } from "./text.ts";
import * as say from "./wording.ts";

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };
/** The whole text is in the reports. */
const LONGEST_TEXT = 3000;

/** The end of a run's output. Its last line is the counts, and has no line break after it. */
export function formatVerdict(report: Results, { colour = false }: { colour?: boolean } = {}): string {
  const paint = (style: keyof typeof CODES, text: string): string =>
    colour ? `\u001b[${CODES[style]}m${printable(text)}\u001b[0m` : printable(text);
  // With a bar before it, no line of a subject's can pass for one of ours.
  const quote = (text: string): string[] =>
    cut(printable(text), LONGEST_TEXT)
      .split("\n")
      .map((line) => `  ${paint("dim", "│")} ${line}`.trimEnd());
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint("bold", title), ...lines.map((line) => `  ${printable(line)}`)] : [];

  const problems = say.distinctProblemsOf(report).map(({ kind, id, title, text, rerun, gates }) => {
    const label = paint(gates && kind !== "error" ? "red" : "yellow", kind.toUpperCase());
    const again = rerun ? [`  ${paint("dim", "Run again:")} ${printable(rerun)}`] : [];
    return [`${label} ${paint("bold", id)}: ${printable(title)}`, ...quote(text), ...again];
  });
  const known = say.knownFailuresOf(report).map(({ id, reason, link }) => {
    return `${id}: ${cut(reason, 200)}${link ? ` (${link})` : ""}`;
  });
  const skips = say.skipsOf(report).map(([reason, ids]) => `${reason} (${ids.length}): ${say.someOf(ids)}`);
  const unfinished = report.scenarios.filter(({ attempts }) => attempts.length === 0).map(({ id }) => id);
  const tone = ({ passed: "green", failed: "red", "nothing-ran": "yellow", error: "yellow" } as const)[report.verdict];

  return [
    ...problems,
    report.error?.trim().includes("\n") ? [`${paint("yellow", "ERROR")} in the run`, ...quote(report.error)] : [],
    section("Known failures", known),
    section("Skipped", skips),
    section(
      `${plural(unfinished.length, "scenario")} cut short`,
      unfinished.length > 0 ? [say.someOf(unfinished)] : [],
    ),
    say.factsOf(report).map(([label, value]) => paint("dim", label.padEnd(16)) + printable(value)),
    [`${paint(tone, `${say.VERDICTS[report.verdict]}.`)} ${printable(say.groundsOf(report))}`, say.countsOf(report)],
  ]
    .filter((block) => block.length > 0)
    .map((block) => block.join("\n"))
    .join("\n\n");
}
