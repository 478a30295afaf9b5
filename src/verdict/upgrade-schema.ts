// What upgrade.json holds.

import * as z from "zod";
import { owners } from "../contract/failure.ts";
import { harms } from "../contract/requirement.ts";

const verdict = z.enum(["safe", "unsafe", "error"]);
const first = z.enum(["cli", "operator"]);
const stage = z
  .enum(["today", "cli", "operator", "both", "rollback"])
  .describe("What has been replaced by then. `today` is the base, and `rollback` the base again");
const subject = z.object({ name: z.string(), version: z.string() });
const pair = z.object({ cli: subject, operator: subject, operatorCli: subject, mutant: z.string().optional() });
const names = z.array(z.string());

const defect = z.object({
  id: z.string(),
  title: z.string(),
  harm: z.enum(harms),
  subject: z.enum(owners),
  known: z.boolean().describe("It is one of upstream's listed defects"),
  orders: z.array(first).describe("The orders in which it shows"),
  stages: z.array(stage),
  functions: names.describe("The trial's functions that show it"),
  signs: names.describe("What went wrong, without the subjects' own words"),
  seen: z.string().describe("For people: its first symptom"),
  scenario: z.string().optional().describe("Where trial/report.html has the timeline of that symptom"),
  workaround: z.string().optional(),
  link: z.string().optional(),
  hits: names.optional().describe("With --context: the user's Functions that it would hit, as NAMESPACE/NAME"),
});

const leg = z.object({ stage, status: z.enum(["passed", "failed", "skipped"]) });

export const upgradeSchema = z
  .object({
    schemaVersion: z.literal(1),
    verdict: verdict.describe("`safe` if one order is. Exit status 0, 1 and 3, in this order"),
    summary: z.string().describe("The answer, in one sentence"),
    error: z.string().optional().describe("Why there is no verdict"),
    startedAt: z.iso.datetime(),
    durationMs: z.number().nonnegative(),
    environment: z.string(),
    from: pair,
    to: pair,
    changes: z.array(first).describe("The subjects that differ between the two pairs"),
    orders: z.array(z.object({ first, verdict, legs: z.array(leg) })),
    breaks: z.array(defect).describe("What works today and would not, the worst first"),
    fixes: z.array(defect).describe("What fails today and would work"),
    stays: z.array(defect).describe("What fails today and is not seen to be fixed. It does not count"),
    rollback: z.object({ verdict: z.enum(["works", "fails", "not-tried"]), breaks: z.array(defect) }),
    functions: names.describe("The trial's functions"),
    notTried: names.describe("For people: what the trial had to leave out, and why"),
    cluster: z
      .object({
        context: z.string(),
        functions: z.int().nonnegative(),
        dropped: z.array(z.object({ field: z.string(), functions: names })).describe("By the new CRD"),
      })
      .optional(),
  })
  .meta({ title: "func-conformance upgrade" });

export type Upgrade = z.infer<typeof upgradeSchema>;
export type UpgradeDefect = z.infer<typeof defect>;
export type First = z.infer<typeof first>;
export type Stage = z.infer<typeof stage>;
export type Leg = z.infer<typeof leg>;
