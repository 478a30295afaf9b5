import { cut, defused, printable, styled } from "../../util/text.ts";
import type { Review } from "./review.ts";
import { headlineOf, lineOf, plainText, remarksOf, sectionsOf } from "./wording.ts";

const MOST_LINES = 10;
const COLOURS = { failed: "red", passed: "green", error: "yellow", skipped: "dim" } as const;

/** Its last line is the verdict, since that is what stays on the screen. */
export function formatReview(review: Review, colour: boolean): string {
  const safe = (text: string): string => defused(printable(text));
  const block = (title: string, lines: string[]): string[] => {
    const more = lines.length > MOST_LINES ? [`and ${lines.length - MOST_LINES} more, in review.html`] : [];
    const shown = [...lines.slice(0, MOST_LINES), ...more].map((line) => `  ${cut(safe(line), 260)}`);
    return lines.length > 0 ? [[title, ...shown].join("\n")] : [];
  };
  return [
    ...sectionsOf(review).flatMap(({ title, tone, findings }) =>
      block(
        styled(COLOURS[tone], title, colour),
        findings.map((finding) => plainText(lineOf(finding))),
      ),
    ),
    ...block(
      "Changed lines that no scenario reaches",
      review.untested.map(({ file, lines }) => `${file}: ${lines}`),
    ),
    ...remarksOf(review).map(safe),
    styled("bold", safe(headlineOf(review)), colour),
  ].join("\n\n");
}
