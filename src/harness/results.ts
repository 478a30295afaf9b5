/** What a run hands to baselines and reports. */

import type { SubjectFeature } from "../contract/features.ts";
import type { Grounds, Level, SubjectRole } from "../contract/requirement.ts";

export type { Level };

export interface ScenarioInfo extends Grounds {
  id: string;
  suite: string;
  title: string;
  level: Level;
}

export function infoOf({ id, suite, title, level, basis, source, judges }: ScenarioInfo): ScenarioInfo {
  return { id, suite, title, level, basis, source, judges };
}

export interface TimelineEntry {
  /** Milliseconds since the epoch. */
  time: number;
  source: "step" | "cli" | "api" | "condition" | "event" | "git" | "registry" | "http" | "log";
  summary: string;
  /** Longer text, such as a command's output. */
  detail?: string;
  /** A refusal, an error or a warning, expected or not. */
  problem?: boolean;
}

/** One execution of one scenario. */
export interface Attempt extends ScenarioInfo {
  /** `failed` blames a subject. `error` blames the environment or the harness. */
  status: "passed" | "failed" | "skipped" | "error";
  startedAt: number;
  durationMs: number;
  /** Its first line states the cause. Later lines explain. */
  reason?: string;
  wanted?: string;
  seen?: string;
  /** What went wrong, as data or in the subject's own words, with none of our prose. Signatures are made from it. */
  cause?: string;
  /** Where the scenario failed, or else where it is declared, such as `suites/secrets/handover.test.ts:26`. */
  location?: string;
  /** The subjects that were seen to take part. */
  tookPart?: SubjectRole[];
  /** In a matrix: the other pairing in which it ran. */
  sharedFrom?: { cli: string; operator: string };
  /** After a failure: the Function, func.yaml and the Secrets' shapes as they were. */
  state?: { title: string; text: string }[];
  /** After a failure: what the scenario did, as shell commands that need no harness. */
  steps?: string[];
  timeline: TimelineEntry[];
  /** The invariants that applied. `unread` says why the evidence could not be read, which is no pass. */
  invariants: { id: string; violation?: string; cause?: string; unread?: string }[];
  /** Generated names, such as namespaces, that differ from run to run and so have no place in a signature. */
  volatile: string[];
}

export interface InvariantInfo extends Partial<Grounds> {
  id: string;
  title: string;
  level: Level;
}

export interface SubjectInfo {
  /** Such as `func-ref`, or the file or image that the user named. */
  name: string;
  version: string;
}

/** What the subjects of a run can do, and what their descriptors say of that. */
export interface FeatureRecord {
  present: SubjectFeature[];
  promised: SubjectFeature[];
  /** Those that a descriptor records as lacking. */
  disclaimed: SubjectFeature[];
  /** Those that the subject may well have, but that this environment or command line cannot exercise. */
  unavailable: SubjectFeature[];
}

export interface RunRecord {
  startedAt: number;
  durationMs: number;
  environment: { kind: string; name: string; versions: Record<string, string>; standIns: string[] };
  subjects: { cli: SubjectInfo; operator: SubjectInfo; operatorCli: SubjectInfo; mutant?: string };
  /** The subjects that the user named. The others are the reference. */
  named?: SubjectRole[];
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
  unusedRights?: string[];
  shard?: { index: number; count: number };
  /** Why the run has no verdict: an interrupt, or a failure of the environment or the harness. */
  error?: string;
  /** The command that runs the same subjects in the same environment. `--scenario ID` is added to it. */
  rerun: string[];
  /** Every planted credential. Reports must show none of them, in any encoding. */
  credentials: string[];
}
