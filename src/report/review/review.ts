// What a review has found, and its format in review.json.

import * as z from "zod";
import { harms } from "../../contract/requirement.ts";
import type { Results } from "../../verdict/schema.ts";

/** In the order in which a reader should see them. */
export const areas = ["checks", "stored", "actions", "wording"] as const;
export type Area = (typeof areas)[number];

const example = z.object({
  scenario: z.string(),
  where: z.string(),
  before: z.string().optional(),
  after: z.string().optional(),
});

const finding = z.object({
  summary: z.string(),
  scenarios: z.array(z.string()),
  examples: z.array(example),
  harm: z.enum(harms).optional(),
});

export const reviewSchema = z
  .object({
    schemaVersion: z.literal(1),
    ran: z.array(z.string()).describe("The scenarios that ran with the change"),
    verdict: z.enum(["same", "changed", "regressed", "error"]),
    error: z.string().optional(),
    regressions: z.array(finding).describe("Checks that broke or stopped running, the worst first"),
    fixes: z.array(finding),
    changes: z.array(finding.extend({ area: z.enum(areas) })),
    untested: z.array(z.object({ file: z.string(), lines: z.string() })).describe("Changed lines that nothing reaches"),
    unsteady: z.array(z.string()).describe("Checks whose result differed between runs of one side"),
    notes: z.array(z.string()),
  })
  .meta({ title: "func-conformance review" });

export type ReviewFile = z.infer<typeof reviewSchema>;
export type Example = z.infer<typeof example>;

/** A summary in pieces, since only inside code is a subject's text safe from Markdown. */
export type Words = (string | { code: string })[];

export interface Finding extends Omit<z.infer<typeof finding>, "summary"> {
  words: Words;
  area: Area;
}

export interface Review extends Omit<ReviewFile, "schemaVersion" | "regressions" | "fixes" | "changes"> {
  regressions: Finding[];
  fixes: Finding[];
  changes: Finding[];
  /** What was compared, by label. */
  facts: [string, string][];
  startedAt: Results["startedAt"];
  durationMs: number;
}

export function exitCodeOfReview({ verdict }: Review, failOnChange = false): 0 | 1 | 3 {
  return ({ same: 0, changed: failOnChange ? 1 : 0, regressed: 1, error: 3 } as const)[verdict];
}
