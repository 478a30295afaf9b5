import { defused, plural, printable, styled } from "../../util/text.ts";
import { headlineOf, type Mark, type Matrix, summarize } from "./summary.ts";

const MOST_REASONS = 3;
const COLOURS = {
  passed: "green",
  failed: "red",
  error: "yellow",
  "known-failure": "yellow",
  skipped: "yellow",
} as const;

/** The end of the command's output: a block for each pairing, and then the counts. */
export function formatMatrix(matrix: Matrix, colour: boolean): string {
  const paint = ({ tone, label }: Mark): string => styled(COLOURS[tone], label, colour);
  const line = (text: string): string => printable(text).replaceAll("\n", " ");
  const blocks = matrix.cells.map(({ cli, operator, results }) => {
    const { partial, handOver, notes, reasons, ...mark } = summarize(results);
    const more = reasons.length - MOST_REASONS;
    const details = [
      `${handOver.label}. ${handOver.why ?? ""}`.trim(),
      ...notes,
      ...reasons
        .slice(0, MOST_REASONS)
        .map(({ id, blame, text, advice }) => `${id} (at fault: ${blame}${advice ? "; advice" : ""}): ${text}`),
      ...(more > 0 ? [`${plural(more, "more cause")} in the report`] : []),
    ];
    const title = `${line(`${cli} with ${operator}`)}: ${paint(mark)}${partial ? " (partial)" : ""}`;
    return [title, ...details.map((detail) => `  ${line(detail)}`)].join("\n");
  });
  return defused([...blocks, paint(headlineOf(matrix))].join("\n\n"));
}
