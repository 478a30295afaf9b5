/** What a run hands to baselines and reports. */

import type { Grounds, Level } from "../contract/requirement.ts";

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
  timeline: TimelineEntry[];
  /** The invariants that could be checked, with the violation if there was one. */
  invariants: { id: string; violation?: string }[];
  /** Generated names, such as namespaces, that differ from run to run and so have no place in a signature. */
  volatile: string[];
}

export interface InvariantInfo {
  id: string;
  title: string;
  level: Level;
}

export interface SubjectInfo {
  /** Such as `func-ref`, or the file or image that the user named. */
  name: string;
  version: string;
}

export interface RunRecord {
  startedAt: number;
  durationMs: number;
  environment: { kind: string; name: string; versions: Record<string, string>; standIns: string[] };
  subjects: { cli: SubjectInfo; operator: SubjectInfo; operatorCli: SubjectInfo; mutant?: string };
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
