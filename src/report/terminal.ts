import { sortBy, takeWhile } from "es-toolkit";
import { shellCommand } from "../process/shell.ts";
import { cut, defused, firstLine, plural, printable, type Style, styled } from "../util/text.ts";
import type { Defect } from "../verdict/defects.ts";
import type { Results } from "../verdict/schema.ts";
import { defectsIn } from "./defect-list.ts";
import { rowsOf, tallyOf } from "./defects.ts";
import { type Fault, headingOf, someOf, textOf } from "./faults.ts";
import { type Cause, type Group, groupsOf, isFileable } from "./problems.ts";
import * as say from "./wording.ts";

/** Up to this many problems are told in full, and a list of more is cut short. */
const FEW = 10;
/** Two screens, in lines, and how many of them may be rows of defects. */
const BUDGET = { lines: 100, rows: 60 };

type Paint = (style: Style, text: string) => string;
/** Lines, with an empty one between blocks. */
type Block = string[];

interface Options {
  colour?: boolean;
  reportDir?: string;
}

/** The end of a run's output. Its last line is the counts, and has no line break after it. */
export function formatVerdict(report: Results, { colour = false, reportDir }: Options = {}): string {
  const paint = painter(colour);
  const defects = defectsIn(report);
  const open = defects.filter(({ excused }) => !excused);
  const groups = groupsOf(report);
  const isLong = groups.flatMap(({ causes }) => causes).length > FEW;
  const ending = endingOf(report, paint, { reportDir, isLong });
  const commands = commandsFor(defects, reportDir, paint);
  if (!isLong) {
    const problems = groups.flatMap(({ title, causes }) => [
      [paint("bold", `── ${title}`)],
      ...causes.map((cause) => problemBlock(cause, paint)),
    ]);
    return joined([defectBlock(defects, open, BUDGET.rows, paint), ...problems, commands, ...ending]);
  }

  const rest = [...groups.map((group) => briefBlock(group, paint)), commands, ...ending];
  const table = defectBlock(
    defects,
    open,
    Math.min(BUDGET.rows, Math.max(FEW, BUDGET.lines - 3 - heightOf(rest))),
    paint,
  );
  const news = causesOfNew(open, groups).map((cause) => problemBlock(cause, paint));
  const told = takeWhile(news, (_, at) => heightOf([table, ...news.slice(0, at + 1), ...rest]) <= BUDGET.lines);
  return joined([table, ...told, ...rest]);
}

/** What `report defects` prints: all of them, however many. */
export function formatDefects(report: Results, { colour = false, reportDir }: Options = {}): string {
  const paint = painter(colour);
  const defects = defectsIn(report);
  return joined([
    defects.length > 0 ? defectBlock(defects, defects, defects.length, paint) : ["No defect showed."],
    defects[0] && reportDir !== undefined ? issueBlock(defects[0], reportDir, paint) : [],
    [verdictLine(report, paint)],
  ]);
}

function painter(colour: boolean): Paint {
  return (style, text) => styled(style, printable(text), colour);
}

function joined(blocks: Block[]): string {
  return defused(blocks.flatMap((block) => (block.length > 0 ? block.join("\n") : [])).join("\n\n"));
}

function heightOf(blocks: Block[]): number {
  return joined(blocks).split("\n").length;
}

function section(title: string, lines: string[], paint: Paint): Block {
  return lines.length > 0 ? [paint("bold", title), ...lines.map((line) => `  ${printable(line)}`)] : [];
}

function firstOf(lines: string[], most: number): string[] {
  return lines.length > most + 1 ? [...lines.slice(0, most), `and ${lines.length - most} more`] : lines;
}

function defectBlock(all: Defect[], listed: Defect[], most: number, paint: Paint): Block {
  if (all.length === 0) return [];
  // Known advice gives way first, so that a mild break of the contract keeps its row.
  const kept = sortBy(listed, [({ known, advice }) => Number(known && advice)]).slice(0, most);
  const shown = listed.filter((defect) => kept.includes(defect));
  const rows = rowsOf(shown).map((row, at) => `  ${shown[at]?.known ? row : paint("red", row)}`);
  const more = listed.length > most ? [`  and ${listed.length - most} more`] : [];
  return [paint("bold", `── ${tallyOf(all)}`), ...rows, ...more];
}

function commandsFor(defects: Defect[], reportDir: string | undefined, paint: Paint): Block {
  const first = defects.find(({ excused }) => !excused);
  if (reportDir === undefined || defects.length === 0) return [];
  const list = defects.length > FEW ? [shellCommand(["npx", "func-conformance", "report", "defects", reportDir])] : [];
  return [...section("Every defect", list, paint), ...(first ? issueBlock(first, reportDir, paint) : [])];
}

function issueBlock({ id }: Defect, reportDir: string, paint: Paint): Block {
  const command = shellCommand(["npx", "func-conformance", "report", "issue", reportDir, id]);
  return section("A bug report, with the cause, the state and the steps to reproduce it", [command], paint);
}

/** For each new defect, the problem that shows it worst. */
function causesOfNew(defects: Defect[], groups: Group[]): Cause[] {
  const causes = groups.flatMap((group) => group.causes).filter(isFileable);
  const found = defects.flatMap(({ known, symptoms: [{ item }] }) =>
    known ? [] : (causes.find(({ id }) => id === item.id) ?? []),
  );
  return [...new Set(found)];
}

/** A line for each problem that is no defect, and so has no row. */
function briefBlock({ title, causes }: Group, paint: Paint): Block {
  const lines = causes
    .filter((cause) => !isFileable(cause))
    .map(
      ({ id, text, alike }) =>
        `${id}${alike.length > 0 ? ` and ${alike.length} more` : ""}: ${cut(firstLine(text), 160)}`,
    );
  return section(`── ${title}`, firstOf(lines, FEW / 2), paint);
}

/** With a bar before it, no line of a subject's can pass for one of ours. */
function quote(text: string, paint: Paint): Block {
  return printable(text)
    .split("\n")
    .map((line) => `  ${paint("dim", "│")} ${line}`.trimEnd());
}

function problemBlock({ kind, id, title, faults, notes, promise, rerun, gates, alike }: Cause, paint: Paint): Block {
  const label = (name: string, text?: string): string[] =>
    text ? [`  ${paint("dim", `${name}:`)} ${printable(text).replaceAll("\n", " ")}`] : [];
  const fault = (each: Fault): string[] => [
    `  ${paint("bold", headingOf(each))}`,
    ...quote(textOf(each), paint),
    ...label("At", each.location),
  ];
  const others = alike.map((other) => other.id);
  return [
    `${paint(gates && kind !== "error" ? "red" : "yellow", kind.toUpperCase())} ${paint("bold", id)}: ${printable(title)}`,
    ...faults.flatMap(fault),
    ...notes.map((note) => `  ${printable(note).replaceAll("\n", " ")}`),
    ...label("Promise", promise),
    ...label("Run again", rerun),
    ...label("The same in", someOf(others, 20)),
  ];
}

function verdictLine(report: Results, paint: Paint): string {
  const tone = ({ passed: "green", failed: "red", "nothing-ran": "yellow", error: "yellow" } as const)[report.verdict];
  return `${paint(tone, `${say.verdictLabel(report)}.`)} ${printable(say.groundsOf(report))}`;
}

function endingOf(report: Results, paint: Paint, { reportDir, isLong }: Options & { isLong: boolean }): Block[] {
  const known = say.knownFailuresOf(report).map(({ id, reason, link }) => {
    return `${id}: ${cut(reason, 200)}${link ? ` (${link})` : ""}`;
  });
  const unchecked = say.uncheckedOf(report).map(({ id, text }) => `${id}: ${text}`);
  const skips = say.skipsOf(report).map(([reason, ids]) => `${reason} (${ids.length}): ${someOf(ids)}`);
  const unfinished = report.scenarios.filter(({ attempts }) => attempts.length === 0).map(({ id }) => id);
  const cutShort = unfinished.length > 0 ? [someOf(unfinished)] : [];
  return [
    report.error?.trim().includes("\n")
      ? [`${paint("yellow", "ERROR")} in the run`, ...quote(report.error, paint)]
      : [],
    section("Known failures", firstOf(known, isLong ? 3 : FEW), paint),
    section("The baseline needs rewriting", say.baselineNotice(report, reportDir)?.split("\n") ?? [], paint),
    section("Not checked", unchecked, paint),
    section("Skipped", isLong ? firstOf(skips, 3) : skips, paint),
    section(`${plural(unfinished.length, "scenario")} cut short`, cutShort, paint),
    say.factsOf(report).map(([label, value]) => paint("dim", label.padEnd(16)) + printable(value)),
    [verdictLine(report, paint), say.checkCountsOf(report), say.countsOf(report)],
  ];
}
