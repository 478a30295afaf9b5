import * as z from "zod";
import { bases, type Level, type Profile, profiles, roles, subjectRoles } from "../contract/requirement.ts";

const level = z.enum(["must", "should"]);
const count = z.int().nonnegative();
const milliseconds = z.number().nonnegative();
const id = z.string().min(1);
const signature = z.string().describe("The cause, less what differs between runs and machines");
const wording = z
  .string()
  .optional()
  .describe("The signature of version 1. Absent where `signature` is of that version");
const signatureVersion = z.literal([1, 2]).optional();
const subject = z.object({ name: z.string(), version: z.string() });
const status = z.enum(["passed", "failed", "known-failure", "skipped", "error"]);
const verdict = z.enum(["passed", "failed", "nothing-ran", "error"]);
const pairing = z.object({ cli: z.string(), operator: z.string() });
const featureList = z.array(id);
const subjectList = z.array(z.enum(subjectRoles));

/** Optional, as is every field that a later release added to version 1. */
const grounds = {
  basis: z.enum(bases).optional().describe("`documented` and `expected` are the contract"),
  source: z.string().optional().describe("Where it is promised, or why it is better"),
  judges: z.array(z.enum(roles)).optional(),
};

const features = z.object({
  present: featureList,
  promised: featureList.describe("By a descriptor"),
  disclaimed: featureList.describe("A descriptor records them as lacking"),
  unavailable: featureList.describe("This environment or command line cannot exercise them"),
});

const pinnedFeatures = z.strictObject({
  present: featureList.default([]).describe("A subject that lacks one of these fails"),
  lacking: featureList.default([]).describe("The core features that the profile `contract` does not demand"),
});

const missingFeature = z.object({
  feature: id,
  promisedBy: z.enum(["require", "descriptor", "baseline", "core"]),
  reason: z.string(),
});

const knownFailure = z.strictObject({
  id,
  // A signature has single plain spaces, whatever folding or pasting has made of them.
  signature: z
    .string()
    .overwrite((text) => text.replace(/\s+/g, " ").trim())
    .min(1)
    .describe("The failure's signature, as report.json gives it"),
  signatureVersion: signatureVersion.describe("In a baseline, the default is that of the file"),
  link: z
    .string()
    .regex(/^https?:\/\/\S+$/, "expected an http or https URL")
    .optional(),
  note: z.string().optional(),
  intermittent: z.boolean().optional().describe("The failure comes and goes, so a pass does not make the entry stale"),
});

const knownViolation = knownFailure.extend({
  seenIn: z.array(id).optional().describe("The entry is stale only when all of these scenarios ran and none broke it"),
});

export const baselineSchema = z
  .strictObject({
    schemaVersion: z.literal(1),
    signatureVersion: signatureVersion.describe(
      "1, the default, is made from the wording of a reason, and 2 from the cause",
    ),
    features: pinnedFeatures.nullish(),
    scenarios: z.array(knownFailure).nullish(),
    invariants: z.array(knownViolation).nullish(),
  })
  .meta({ title: "func-conformance baseline" });

const attempt = z.object({
  status: status.exclude(["known-failure"]),
  startedAt: z.iso.datetime(),
  durationMs: milliseconds,
  reason: z.string().optional(),
  signature: signature.optional(),
  wording,
  wanted: z.string().optional(),
  seen: z.string().optional(),
  location: z.string().optional().describe("The file and line at which it failed, or else of its declaration"),
  tookPart: subjectList.optional().describe("The subjects that were seen to take part"),
  sharedFrom: pairing.optional().describe("In a matrix: the other pairing in which it ran"),
  state: z
    .array(z.object({ title: z.string(), text: z.string() }))
    .optional()
    .describe("After a failure: the Function, func.yaml and the Secrets' shapes"),
  steps: z.array(z.string()).optional().describe("After a failure: what the scenario did, as shell commands"),
});

const scenario = z.object({
  id,
  suite: z.string(),
  title: z.string(),
  level,
  ...grounds,
  status,
  durationMs: milliseconds.describe("Of all attempts together"),
  reason: z.string().optional().describe("The first line states the cause"),
  signature: signature.optional(),
  flaky: z.literal(true).optional().describe("Some attempts passed and some failed"),
  rerun: z.string().describe("A POSIX shell command that runs this scenario alone"),
  attempts: z.array(attempt).describe("Several under --repeat, and none if the run ended first"),
});

const invariant = z.object({
  id,
  title: z.string(),
  level,
  ...grounds,
  status: status.exclude(["error"]).describe("`skipped` when no scenario could check it, or some evidence was unread"),
  checkedIn: z.array(id),
  unread: z
    .array(z.object({ scenario: id, reason: z.string() }))
    .optional()
    .describe("Where its evidence could not be read"),
  violations: z.array(z.object({ scenario: id, reason: z.string(), signature, wording, known: z.boolean() })),
});

export const reportSchema = z
  .object({
    schemaVersion: z.literal(1),
    verdict: verdict.describe("Exit status 0, 1, 2 and 3, in this order"),
    partial: z.boolean().optional().describe("A scenario was skipped, or the evidence for an invariant was unread"),
    error: z.string().optional().describe("What ended the run early"),
    startedAt: z.iso.datetime(),
    durationMs: milliseconds,
    environment: z.object({
      kind: z.string(),
      name: z.string(),
      versions: z.record(z.string(), z.string()),
      standIns: z.array(z.string()).describe("The parts that were not the real thing"),
    }),
    subjects: z.object({ cli: subject, operator: subject, operatorCli: subject, mutant: z.string().optional() }),
    named: subjectList.optional().describe("The subjects that the user named. The others are the reference"),
    notTested: subjectList.optional().describe("Those of them that took part in no scenario"),
    features: features.optional(),
    missingFeatures: z.array(missingFeature).optional().describe("Promised and lacking. Each fails the run"),
    counts: z.record(status, count).describe("Of scenarios, by status"),
    level: level.describe("`must`: only that level gates. `should`: both do"),
    profile: z.enum(profiles).optional().describe("`contract`: advice does not gate"),
    require: featureList.optional(),
    baseline: z
      .object({
        file: z.string(),
        features: pinnedFeatures.optional(),
        scenarios: z.array(knownFailure),
        invariants: z.array(knownViolation),
      })
      .optional(),
    stale: z
      .array(z.object({ kind: z.enum(["scenario", "invariant"]), id, level, basis: grounds.basis }))
      .describe("What the baseline lists and now passes"),
    scenarios: z.array(scenario),
    invariants: z.array(invariant),
    unusedRights: z.array(z.string()).optional().describe("Granted to the operator and never used"),
    shard: z
      .object({
        index: z.int().positive(),
        count: z.int().positive(),
        selectedOverall: z.array(id).describe("What all shards together were to run"),
      })
      .optional(),
  })
  .meta({ title: "func-conformance report" });

const sources = ["step", "cli", "api", "condition", "event", "git", "registry", "http", "log"] as const;

const timelineEntry = z.object({
  time: z.number().describe("Milliseconds since the epoch"),
  source: z.enum(sources),
  summary: z.string(),
  detail: z.string().optional(),
  problem: z.boolean().optional(),
});

export const timelineSchema = z.object({
  scenario: id,
  attempt: count.describe("An index into `attempts`"),
  entries: z.array(timelineEntry),
});

export const timelinesSchema = z
  .object({
    schemaVersion: z.literal(1),
    startedAt: z.iso.datetime().describe("The same as in the report.json beside it"),
    timelines: z.array(timelineSchema),
  })
  .meta({ title: "func-conformance timelines" });

const matrixCell = z.object({
  cli: z.string().describe("As it was named on the command line"),
  operator: z.string().describe("As it was named on the command line"),
  verdict: verdict.describe("That of the pairing's report"),
  reportDir: z.string().describe("Relative to the directory of matrix.json"),
});

const matrixSchema = z
  .object({ schemaVersion: z.literal(1), cells: z.array(matrixCell) })
  .meta({ title: "func-conformance matrix" });

/** The files in schemas/, by name. They describe what is accepted, so a report may gain fields within a version. */
export function jsonSchemas(): Record<string, unknown> {
  const schemas = { report: reportSchema, timelines: timelinesSchema, baseline: baselineSchema, matrix: matrixSchema };
  return Object.fromEntries(
    Object.entries(schemas).map(([name, schema]) => [`${name}.schema.json`, z.toJSONSchema(schema, { io: "input" })]),
  );
}

/** What report.json holds. */
export type Results = z.infer<typeof reportSchema>;
export type MatrixFile = z.infer<typeof matrixSchema>;
export type Timeline = z.infer<typeof timelineSchema>;
export type Report = Results & { timelines: Timeline[] };
export type Status = z.infer<typeof status>;
export type AttemptResult = z.infer<typeof attempt>;
export type ScenarioResult = z.infer<typeof scenario>;
export type InvariantResult = z.infer<typeof invariant>;
/** What has a status of its own. */
export type Item = ScenarioResult | InvariantResult;
export type BaselineEntry = z.infer<typeof knownViolation>;
export type Features = z.infer<typeof features>;
export type PinnedFeatures = z.infer<typeof pinnedFeatures>;
export type MissingFeature = z.infer<typeof missingFeature>;

export interface Baseline {
  file: string;
  features?: PinnedFeatures;
  scenarios: BaselineEntry[];
  invariants: BaselineEntry[];
}

export interface Gate {
  baseline?: Baseline;
  /** With `must`, failures at the level `should` are reported and do not change the verdict. */
  level?: Level;
  /** With `contract`, advice does not change the verdict, and the core features are demanded. */
  profile?: Profile;
  /** Features that the subjects must have. */
  require?: readonly string[];
}

/** A run's results before a gate is applied. A report is one too, so it can be judged again. */
export type Findings = Omit<
  Results,
  | "schemaVersion"
  | "verdict"
  | "partial"
  | "counts"
  | "notTested"
  | "missingFeatures"
  | "stale"
  | "level"
  | "profile"
  | "require"
  | "baseline"
>;
