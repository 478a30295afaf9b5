/** What a run hands to baselines and reports. */

import type { FailureData } from "../contract/failure.ts";
import type { CheckStatus, Grounds, Harm, Level, SubjectRole } from "../contract/requirement.ts";
import type { RuntimeName } from "../contract/runtimes.ts";
import type { FeatureRecord, SubjectInfo } from "../subjects/subjects.ts";

export type { Level };

export interface ScenarioInfo extends Grounds {
  id: string;
  suite: string;
  title: string;
  level: Level;
  /** The retired ids of the scenarios whose checks it has taken over. */
  replaces: string[];
}

export function infoOf({ id, suite, title, level, basis, source, judges, harm, replaces }: ScenarioInfo): ScenarioInfo {
  return { id, suite, title, level, basis, source, judges, harm, replaces };
}

/** One claim about a scenario's record. */
export interface CheckOutcome {
  /** Unique in its scenario. */
  name: string;
  harm: Harm;
  status: CheckStatus;
  /** Why it is blocked or skipped. */
  reason?: string | undefined;
  /** With the status `failed` or `error`. */
  failure?: FailureData | undefined;
  /** Where it failed, such as `suites/secrets/handover.test.ts:26`. */
  location?: string | undefined;
}

export interface Violation {
  /** Where it shows, such as `the operator's log`. It is the same in every run. */
  place: string;
  failure: FailureData;
}

export interface InvariantOutcome {
  id: string;
  /** One for each place and cause. */
  violations: Violation[];
  /** Why some of its evidence could not be read, which is no pass. */
  unread?: string | undefined;
}

/** One execution of one scenario. Its texts have stable names, and none of its own credentials. */
export interface Attempt extends ScenarioInfo {
  /** `failed` if a check failed, or else `error` if one ended so. */
  status: "passed" | "failed" | "skipped" | "error";
  startedAt: number;
  durationMs: number;
  /** Why it was skipped, or the reason of its first check that failed. */
  reason?: string;
  /** In the order in which they ended. The main check is always among them. */
  checks: CheckOutcome[];
  /** The invariants that applied. */
  invariants: InvariantOutcome[];
  /** Where it is declared, or where its first check failed. */
  location?: string;
  /** The subjects that did enough to earn a pass. */
  tookPart?: SubjectRole[];
  /** The subjects that may have had any effect. Only for the others does the record show that they had none. */
  involved?: SubjectRole[];
  /** In a matrix: the other pairing in which it ran. */
  sharedFrom?: { cli: string; operator: string };
  /** After a failure: the Function, func.yaml and the Secrets' shapes as they were. */
  state?: { title: string; text: string }[];
  /** After a failure: what the scenario did, as shell commands that need no harness. */
  steps?: string[];
  /** As it is stored: JSON lines, which `decodeRecord` reads. Empty if the scenario never began. */
  record: string;
}

export interface InvariantInfo extends Grounds {
  id: string;
  title: string;
  level: Level;
  /**
   * How far a known violation reaches.
   * - `scenario`: it follows from what one scenario does, so the same in another scenario is news.
   * - `run`: it is a habit of a subject, which any scenario may show.
   * - `chance`: a habit that shows only with the right timing, so a place that is not seen is not thereby fixed.
   */
  reach: "scenario" | "run" | "chance";
}

export interface RunRecord {
  startedAt: number;
  durationMs: number;
  environment: {
    kind: string;
    name: string;
    versions: Record<string, string>;
    standIns: string[];
    /** No operator was shared. The plan's option of this name does the same again. */
    operatorPerScenario?: boolean;
  };
  subjects: { cli: SubjectInfo; operator: SubjectInfo; operatorCli: SubjectInfo; funcUtils?: string; mutant?: string };
  /** Absent where vitest ran the user's own scenarios. */
  madeWith?: { scenarios: string; flags: Record<string, { value: string; stamp?: string | undefined }> };
  /** The subjects that the user named. The others are the reference. */
  named?: SubjectRole[];
  /** As `--runtime` named it. */
  runtime?: RuntimeName | undefined;
  /** Absent if the subjects could not be installed. */
  features?: FeatureRecord;
  /** The scenarios that this shard was to run. One with no attempt was cut short. */
  selected: ScenarioInfo[];
  /** The ids that all shards together were to run. */
  selectedOverall: string[];
  /** Several for each scenario under `--repeat`. */
  attempts: Attempt[];
  invariants: InvariantInfo[];
  /** Rights that the operator was granted and never used, such as `delete secrets`. Absent without an audit log. */
  unusedRights?: string[] | undefined;
  shard?: { index: number; count: number };
  /** Why the run has no verdict: an interrupt, or a failure of the environment or the harness. */
  error?: string;
  /** The command that runs the same subjects in the same environment. `--scenario ID` is added to it. */
  rerun: string[];
  /** That command is vitest's, which selects a scenario with `-t` instead. */
  isVitest?: boolean;
  /** Every planted credential. Reports must show none of them, in any encoding. */
  credentials: string[];
}
