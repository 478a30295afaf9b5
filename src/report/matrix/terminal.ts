import { defused, plural, printable, styled } from "../../util/text.ts";
import { describeFault, type Fault, JOB_MARKS, type Mark, type Matrix, tableOf } from "./summary.ts";

const MOST_SHOWN = 3;
const COLOURS = {
  passed: "green",
  failed: "red",
  error: "yellow",
  "known-failure": "yellow",
  skipped: "yellow",
} as const;

/** The end of the command's output: a block for each pairing, one for each subject with defects, and the counts. */
export function formatMatrix(matrix: Matrix, colour: boolean): string {
  const { headline, clis, operators, pairings } = tableOf(matrix);
  const paint = ({ tone, label }: Mark): string => styled(COLOURS[tone], label, colour);
  const line = (text: string): string => printable(text).replaceAll("\n", " ");
  const block = (title: string, details: string[]): string =>
    [title, ...details.map((detail) => `  ${line(detail)}`)].join("\n");
  const faultLines = (faults: Fault[], withBlame: boolean): string[] => [
    ...faults.slice(0, MOST_SHOWN).map((fault) => `${fault.title} (${describeFault(fault, withBlame)})`),
    ...(faults.length > MOST_SHOWN ? [`${faults.length - MOST_SHOWN} more in matrix.html`] : []),
  ];
  const blocks = [
    ...pairings.map(({ cell, jobs, notes, faults, ...mark }) =>
      block(`${line(`${cell.cli} with ${cell.operator}`)}: ${paint(mark)}`, [
        jobs.map(({ name, status }) => `${name}: ${JOB_MARKS[status].label}`).join("; "),
        ...notes.slice(0, MOST_SHOWN),
        ...faultLines(faults, true),
      ]),
    ),
    ...[...clis, ...operators]
      .filter(({ faults }) => faults.length > 0)
      .map(({ subject, faults }) =>
        block(line(`${subject} has ${plural(faults.length, "defect")} of its own`), faultLines(faults, false)),
      ),
  ];
  return defused([...blocks, paint(headline)].join("\n\n"));
}
