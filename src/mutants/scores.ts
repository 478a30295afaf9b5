import { decodeRecord } from "../record/storage.ts";
import type { Mutant } from "../subjects/mutant.ts";
import type { Attempt } from "../verdict/results.ts";
import { downfallIn, isSound, type NullResult } from "./null-subjects.ts";

export interface MutantResult {
  name: string;
  defect: string;
  /** The scenarios and invariants that caught it. */
  killedBy: string[];
  /** Each that should have, with what it said or why it does not count. */
  checks: { id: string; outcome: "killed" | "missed" | "crashed" | "error"; reason?: string | undefined }[];
}

export interface Scores {
  schemaVersion: 1;
  mutants: MutantResult[];
  /** Scenarios and invariants that catch no mutant. */
  unproven: string[];
  nullSubjects: NullResult[];
}

/** `INVARIANT@SCENARIO` names an invariant that must break in that scenario. */
export function parseKiller(killer: string): { id: string; scenario: string } {
  const [id = "", scenario = id] = killer.split("@");
  return { id, scenario };
}

// A defect that is really a typo in the edit shows as one of these in a subject's output.
const CRASH = /\b(ReferenceError|SyntaxError|TypeError)\b|is not defined|is not a function|Cannot read properties of/;
/** A line of a stack in a function that `run` has started. */
const FUNCTIONS_FRAME = /^\s+at .*\/\.func\/runs\//m;

export function scoreMutant({ name, defect, killedBy }: Mutant, attempts: Attempt[], runError?: string): MutantResult {
  const checks = killedBy.map(parseKiller).map(({ id, scenario }): MutantResult["checks"][number] => {
    const attempt = attempts.find((candidate) => candidate.id === scenario);
    if (runError || !attempt || attempt.status === "error")
      return { id, outcome: "error", reason: runError ?? attempt?.reason };
    const crash = downfallIn(attempt) ?? wordsOfSubjects(attempt).find((text) => CRASH.test(text));
    if (crash) return { id, outcome: "crashed", reason: crash };

    const [caught] =
      id === scenario
        ? attempt.checks.filter(({ status }) => status === "failed")
        : attempt.invariants.flatMap((invariant) => (invariant.id === id ? invariant.violations : []));
    if (caught) return { id, outcome: "killed", reason: caught.failure?.reason };
    const unread = attempt.invariants.find((invariant) => invariant.id === id)?.unread;
    return unread ? { id, outcome: "error", reason: unread } : { id, outcome: "missed", reason: attempt.reason };
  });
  return { name, defect, killedBy: checks.filter(({ outcome }) => outcome === "killed").map(({ id }) => id), checks };
}

/**
 * A function's log, which `run` prints too, is not among them. A scenario may break a function on purpose, and
 * faas-js-runtime logs a TypeError of its own when it is overloaded.
 */
function wordsOfSubjects({ record, checks }: Attempt): string[] {
  const output = decodeRecord(record).flatMap((entry) => {
    if (entry.source === "exit") return [entry.stdout, entry.stderr].filter((text) => !FUNCTIONS_FRAME.test(text));
    if (entry.source === "operator") return [entry.text];
    return entry.source === "container" && !entry.container.endsWith("/user-container") ? [entry.text] : [];
  });
  return [...checks.flatMap(({ failure }) => failure?.reason ?? []), ...output];
}

export const isKilled = ({ killedBy }: MutantResult): boolean => killedBy.length > 0;

/** One that could not be tried has not survived either. */
const isUntried = (result: MutantResult): boolean =>
  !isKilled(result) && result.checks.some(({ outcome }) => outcome === "error");

/** An id that a mutant outside this run claims is left to the run that has that mutant. */
export function scoresOf(
  results: MutantResult[],
  all: Mutant[],
  toProve: string[],
  nullSubjects: NullResult[] = [],
): Scores {
  const notRun = all.filter(({ name }) => !results.some((result) => result.name === name));
  const covered = new Set([
    ...results.flatMap(({ killedBy }) => killedBy),
    ...notRun.flatMap(({ killedBy }) => killedBy.map((killer) => parseKiller(killer).id)),
  ]);
  const mutants = results.toSorted((a, b) => a.name.localeCompare(b.name));
  return { schemaVersion: 1, mutants, unproven: toProve.filter((id) => !covered.has(id)), nullSubjects };
}

export function exitCodeOfScores({ mutants, unproven, nullSubjects }: Scores): 0 | 1 | 3 {
  if ([...mutants, ...nullSubjects].some(({ checks }) => checks.some(({ outcome }) => outcome === "error"))) return 3;
  if (!nullSubjects.every(isSound)) return 1;
  return unproven.length > 0 || !mutants.every(isKilled) ? 1 : 0;
}

export function formatScores({ mutants, unproven, nullSubjects }: Scores): string {
  const rows = mutants.flatMap((result) => [
    isKilled(result) ? result.name : `${result.name}  ${isUntried(result) ? "ERROR" : "SURVIVED"}`,
    ...result.checks.map(formatCheck),
  ]);
  const [killed, untried] = [mutants.filter(isKilled).length, mutants.filter(isUntried).length];
  return [
    ...rows,
    ...nullSubjects.flatMap(formatNullSubject),
    "",
    ...(unproven.length > 0 ? [`These catch no mutant: ${unproven.join(", ")}`] : []),
    `${killed} killed, ${mutants.length - killed - untried} survived, ${untried > 0 ? `${untried} in error, ` : ""}${unproven.length} unproven`,
    ...(nullSubjects.length > 0
      ? [`${nullSubjects.filter(isSound).length} of ${nullSubjects.length} null subjects were caught`]
      : []),
  ].join("\n");
}

/** There are many failures, and they are as it should be, so they are only counted. */
function formatNullSubject(result: NullResult): string[] {
  const { name, checks } = result;
  const count = (wanted: string): string => `${checks.filter(({ outcome }) => outcome === wanted).length} ${wanted}`;
  return [
    `${name}: ${count("failed")}, ${count("skipped")}${isSound(result) ? "" : "  NOT CAUGHT"}`,
    ...checks.filter(({ outcome }) => outcome !== "failed" && outcome !== "skipped").map(formatCheck),
  ];
}

function formatCheck({ id, outcome, reason }: { id: string; outcome: string; reason?: string | undefined }): string {
  return `  ${outcome.padEnd(8)}  ${id}${reason ? `: ${reason.split("\n")[0]?.slice(0, 160)}` : ""}`;
}
