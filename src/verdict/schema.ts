// The format of report.json.
import * as z from "zod";
import { failureKinds, owners } from "../contract/failure.ts";
import {
  bases,
  checkStatuses,
  harms,
  type Level,
  type Profile,
  profiles,
  roles,
  subjectRoles,
} from "../contract/requirement.ts";
import {
  type Baseline,
  funcUtils,
  knownFailure,
  knownViolation,
  oldSignature,
  pinnedFeatures,
} from "./baseline-schema.ts";

const level = z.enum(["must", "should"]);
const count = z.int().nonnegative();
const milliseconds = z.number().nonnegative();
export const id = z.string().min(1);
const signature = z.string().describe("The cause, less what differs between runs and machines");
const harm = z.enum(harms).optional().describe("What a user suffers if it fails. A report of version 1 did not say");
const subject = z.object({ name: z.string(), version: z.string() });
const status = z.enum(["passed", "failed", "known-failure", "skipped", "error"]);
const checkStatus = z.enum([...checkStatuses, "known-failure"]);
export const verdict = z.enum(["passed", "failed", "nothing-ran", "error"]);
const pairing = z.object({ cli: z.string(), operator: z.string() });
const featureList = z.array(id);
const subjectList = z.array(z.enum(subjectRoles));

/** Optional, as is every field that the first reports lacked. */
const grounds = {
  basis: z.enum(bases).optional().describe("`documented` and `expected` are the contract"),
  source: z.string().optional().describe("Where it is promised, or why it is better"),
  judges: z.array(z.enum(roles)).optional(),
  harm,
};

const features = z.object({
  present: featureList,
  promised: featureList.describe("By a descriptor"),
  disclaimed: featureList.describe("A descriptor records them as lacking"),
  unavailable: featureList.describe("This environment or command line cannot exercise them"),
});

const missingFeature = z.object({
  feature: id,
  promisedBy: z.enum(["require", "descriptor", "baseline", "core"]),
  reason: z.string(),
});

const failure = z.object({
  signature,
  owner: z.enum(owners).describe("`pair`: several subjects had a part, and nothing tells whose part failed"),
  kind: z.enum(failureKinds),
  reason: z.string().describe("For people. The first line states the cause"),
  signatureVersion: oldSignature.describe("Present where the signature is from a report of version 1"),
  step: z.string().optional().describe("What was asked within the check"),
  cause: z.string().optional().describe("What went wrong, as data or in the subject's own words"),
  quote: z.string().optional().describe("The subject's own error, if it gave one"),
  buildError: z.string().optional().describe("The error of the build step that failed before it"),
  wanted: z.string().optional(),
  seen: z.string().optional(),
});

const check = z.object({
  name: id,
  status: checkStatus.describe("`blocked`: an earlier miss prevented it. `skipped`: a feature is missing"),
  harm,
  ...failure.partial().shape,
  location: z.string().optional().describe("The file and line at which it failed"),
  flaky: z.literal(true).optional().describe("It passed in some attempts and failed in others"),
});

const violation = z.object({ scenario: id, place: id, ...failure.shape, known: z.boolean() });

const attempt = z.object({
  status: status.exclude(["known-failure"]),
  startedAt: z.iso.datetime(),
  durationMs: milliseconds,
  reason: z.string().optional(),
  signature: signature.optional(),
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
  refusals: z.array(z.string()).optional().describe("After a failure: the requests that were refused, expected or not"),
  checks: z.array(check).describe("As they ended in this attempt, whatever the baseline lists"),
  record: z
    .string()
    .optional()
    .describe("Its file, relative to report.json. The first attempt with each outcome has one"),
});

const scenario = z.object({
  id,
  suite: z.string(),
  title: z.string(),
  level,
  ...grounds,
  replaces: z.array(id).optional().describe("The retired ids whose checks it has taken over"),
  migrated: z.literal(true).optional().describe("From a report of version 1, so its one check stands for all"),
  status,
  durationMs: milliseconds.describe("Of all attempts together"),
  reason: z.string().optional().describe("The first line states the cause"),
  signature: signature.optional(),
  flaky: z.literal(true).optional().describe("A check passed in some attempts and failed in others"),
  rerun: z.string().describe("A POSIX shell command that runs this scenario alone"),
  checks: z.array(check).describe("Over all attempts, as the gate judged them"),
  attempts: z.array(attempt).describe("Several under --repeat, and none if the run ended first"),
  listed: z.array(knownFailure).optional().describe("What the baseline lists for it"),
});

const invariant = z.object({
  id,
  title: z.string(),
  level,
  ...grounds,
  reach: z.enum(["scenario", "run", "chance"]).optional().describe("How far a known violation reaches"),
  status: status.exclude(["error"]).describe("`skipped` when no scenario could check it, or some evidence was unread"),
  checkedIn: z.array(id),
  unread: z
    .array(z.object({ scenario: id, reason: z.string() }))
    .optional()
    .describe("Where its evidence could not be read"),
  violations: z.array(violation),
  listed: z.array(knownViolation).optional().describe("What the baseline lists for it"),
});

const madeWith = z.object({
  scenarios: z.string().describe("A digest of the scenarios' code. Only runs that agree in it can be reviewed"),
  flags: z
    .record(
      z.string(),
      z.object({ value: z.string(), stamp: z.string().optional().describe("A file's size and time") }),
    )
    .describe("Those that named the subjects, in camel case"),
});

export const reportSchema = z
  .object({
    schemaVersion: z.literal(2),
    verdict: verdict.describe("Exit status 0, 1, 2 and 3, in this order"),
    partial: z
      .boolean()
      .optional()
      .describe("A scenario or a check was skipped, or the evidence for an invariant was unread"),
    error: z.string().optional().describe("What ended the run early"),
    startedAt: z.iso.datetime(),
    durationMs: milliseconds,
    environment: z.object({
      kind: z.string(),
      name: z.string(),
      versions: z.record(z.string(), z.string()),
      standIns: z.array(z.string()).describe("The parts that were not the real thing"),
      operatorPerScenario: z.boolean().optional().describe("No operator was shared, as with --operator-per-scenario"),
    }),
    subjects: z.object({
      cli: subject,
      operator: subject,
      operatorCli: subject,
      funcUtils: funcUtils.describe("The image whose func-util ran, by its digest"),
      mutant: z.string().optional(),
    }),
    madeWith: madeWith.optional(),
    named: subjectList.optional().describe("The subjects that the user named. The others are the reference"),
    runtime: z.string().optional().describe("With `--runtime`: what every function that was built is written in"),
    notTested: subjectList.optional().describe("Those of them that took part in no scenario"),
    features: features.optional(),
    missingFeatures: z.array(missingFeature).optional().describe("Promised and lacking. Each fails the run"),
    counts: z.record(status, count).describe("Of scenarios, by status"),
    checkCounts: z.record(checkStatus, count).describe("Of the scenarios' checks, by status"),
    level: level.describe("`must`: only that level gates. `should`: both do"),
    profile: z.enum(profiles).optional().describe("`contract`: advice does not gate"),
    require: featureList.optional(),
    baseline: z
      .object({
        file: z.string(),
        funcUtils,
        features: pinnedFeatures.optional(),
        scenarios: z.array(knownFailure),
        invariants: z.array(knownViolation),
      })
      .optional(),
    stale: z
      .array(
        z.object({
          kind: z.enum(["scenario", "invariant"]),
          id,
          check: id.optional(),
          place: id.optional(),
          level,
          basis: grounds.basis,
        }),
      )
      .describe("What the baseline lists and now passes"),
    outdated: z.array(id).optional().describe("What this run judged by entries of an earlier release"),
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

/** What report.json holds. */
export type Results = z.infer<typeof reportSchema>;
export type MadeWith = z.infer<typeof madeWith>;
export type Status = z.infer<typeof status>;
export type FailureResult = z.infer<typeof failure>;
export type CheckResult = z.infer<typeof check>;
export type AttemptResult = z.infer<typeof attempt>;
export type ScenarioResult = z.infer<typeof scenario>;
export type InvariantResult = z.infer<typeof invariant>;
/** What has a status of its own. */
export type Item = ScenarioResult | InvariantResult;
export type Features = z.infer<typeof features>;
export type MissingFeature = z.infer<typeof missingFeature>;

/** The record of one attempt, as `decodeRecord` reads it. */
export interface StoredRecord {
  scenario: string;
  /** An index into `attempts`. */
  attempt: number;
  text: string;
}

/** All that a report directory holds. The records come one at a time, however many they are. */
export type Report = Results & { records: Iterable<StoredRecord> | AsyncIterable<StoredRecord> };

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
  | "checkCounts"
  | "outdated"
  | "notTested"
  | "missingFeatures"
  | "stale"
  | "level"
  | "profile"
  | "require"
  | "baseline"
>;
