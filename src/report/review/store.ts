import { join } from "node:path";
import { writeAtomically } from "../../util/files.ts";
import { renderHtml } from "./html.ts";
import { renderMarkdown } from "./markdown.ts";
import type { Finding, Review, ReviewFile } from "./review.ts";
import { plainText } from "./wording.ts";

/** Writes review.html, review.md and review.json. */
export async function writeReview(review: Review, dir: string): Promise<void> {
  const { ran, verdict, error, untested, unsteady, notes } = review;
  const stored = ({ words, area: _area, ...rest }: Finding): ReviewFile["fixes"][number] => ({
    summary: plainText(words),
    ...rest,
  });
  const file: ReviewFile = {
    ...{ schemaVersion: 1, ran, verdict, error },
    regressions: review.regressions.map(stored),
    fixes: review.fixes.map(stored),
    changes: review.changes.map((change) => ({ ...stored(change), area: change.area })),
    ...{ untested, unsteady, notes },
  };
  await writeAtomically({
    [join(dir, "review.html")]: await renderHtml(review),
    [join(dir, "review.md")]: renderMarkdown(review),
    [join(dir, "review.json")]: `${JSON.stringify(file, null, 2)}\n`,
  });
}
