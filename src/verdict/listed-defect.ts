// A defect of upstream's, as a file in fixtures/defects describes it.

import * as z from "zod";
import { harms } from "../contract/requirement.ts";

const text = z.string().min(1);

const evidence = {
  signature: text.describe("As report.json gives it"),
  runs: z
    .array(text)
    .min(1)
    .describe("The runs whose baselines list it: those that showed it, and for a race also those that may"),
  intermittent: z.literal(true).optional().describe("It comes and goes"),
};

const failedCheck = z.strictObject({ scenario: text, check: text, ...evidence });

const violation = z.strictObject({
  invariant: text,
  place: text,
  seenIn: z.array(text).min(1).describe("Scenarios that show it. With the reach `scenario`, it holds only in these"),
  ...evidence,
});

const pattern = z.strictObject({
  check: text.describe("As explore.json gives it"),
  says: text.describe("A part of the signature"),
  when: z.array(text).describe("The choices that bring it about, as explore.json gives them. None for a race"),
});

export const listedDefectSchema = z
  .strictObject({
    title: text,
    harm: z.enum(harms),
    repository: z.enum(["knative/func", "functions-dev/func-operator"]),
    place: text.describe("The file and function, in the latest version that it was seen with"),
    cure: text,
    inUpgrade: z.array(text).optional().describe("The signs by which `upgrade` knows it, as upgrade.json gives them"),
    link: z.url({ protocol: /^https$/ }).optional(),
    seenWith: z.array(text).min(1),
    seenWithout: z.array(text).describe("The versions on which its checks ran and passed"),
    shownByFix: z.boolean().describe("Whether somebody has fixed it and seen its checks turn green"),
    shows: z
      .array(z.union([failedCheck, violation]))
      .min(1)
      .describe("The most telling first. A bug report is made from that one"),
    explored: z.array(pattern).optional().describe("How `explore` knows it, in any history"),
  })
  .meta({ title: "func-conformance defect" });

/** Its id is its file's name. */
export type ListedDefect = z.infer<typeof listedDefectSchema> & { id: string };
export type Sign = ListedDefect["shows"][number];
