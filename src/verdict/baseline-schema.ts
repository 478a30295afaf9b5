// The format of a baseline file.
import * as z from "zod";

const id = z.string().min(1);
const featureList = z.array(id);
export const oldSignature = z.literal([1, 2]).optional();

export const funcUtils = id.optional();

export const pinnedFeatures = z.strictObject({
  present: featureList.default([]).describe("A subject that lacks one of these fails"),
  lacking: featureList.default([]).describe("The core features that the profile `contract` does not demand"),
});

const entryFields = {
  // A signature has single plain spaces, whatever folding or pasting has made of them.
  signature: z
    .string()
    .overwrite((text) => text.replace(/\s+/g, " ").trim())
    .min(1)
    .describe("The failure's signature, as report.json gives it"),
  signatureVersion: oldSignature.describe("Marks an entry of an earlier release that no run has rewritten yet"),
  link: z
    .string()
    .regex(/^https?:\/\/\S+$/, "expected an http or https URL")
    .optional(),
  note: z.string().optional(),
  intermittent: z.boolean().optional().describe("The failure comes and goes, so a pass does not make the entry stale"),
};

export const knownFailure = z
  .strictObject({ id, check: id.optional().describe("The name of the check, such as `main`"), ...entryFields })
  .refine(({ check, signatureVersion }) => check !== undefined || signatureVersion !== undefined, {
    path: ["check"],
    message: "expected the name of the check that fails, as report.json gives it",
  });

export const knownViolation = z
  .strictObject({
    id,
    place: id.optional().describe("Where the violation shows"),
    ...entryFields,
    seenIn: z
      .array(id)
      .optional()
      .describe("Scenarios that show it. With the reach `scenario`, it holds only in these"),
  })
  .refine(({ place, signatureVersion }) => place !== undefined || signatureVersion !== undefined, {
    path: ["place"],
    message: "expected the place of the violation, as report.json gives it",
  });

export const baselineSchema = z
  .strictObject({
    schemaVersion: z.literal(2),
    signatureVersion: z.literal(3).optional(),
    runtime: z.string().optional().describe("The `--runtime` of the runs that it is for, unless that is node"),
    funcUtils: funcUtils.describe("The func-utils image that it was written with. --func-util takes this value"),
    features: pinnedFeatures.nullish(),
    scenarios: z.array(knownFailure).nullish(),
    invariants: z.array(knownViolation).nullish(),
  })
  .meta({ title: "func-conformance baseline" });

export type BaselineEntry = z.infer<typeof knownFailure> & z.infer<typeof knownViolation>;
export type PinnedFeatures = z.infer<typeof pinnedFeatures>;

export interface Baseline {
  file: string;
  runtime?: string | undefined;
  funcUtils?: string | undefined;
  features?: PinnedFeatures;
  scenarios: BaselineEntry[];
  invariants: BaselineEntry[];
}
