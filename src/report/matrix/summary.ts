// What the page, the Markdown and the terminal all say of a matrix, so that they cannot disagree.

import { basename } from "node:path";
import type { Owner } from "../../contract/failure.ts";
import { coreFeatures, HAND_OVER } from "../../contract/features.ts";
import { MAIN_CHECK } from "../../contract/requirement.ts";
import { sideOf } from "../../contract/sides.ts";
import { cut, firstLine, plural } from "../../util/text.ts";
import { hasFailed } from "../../verdict/failures.ts";
import { describeFeature } from "../../verdict/features.ts";
import { countByStatus } from "../../verdict/judge.ts";
import type { MatrixFile, Results, Status } from "../../verdict/schema.ts";
import { type Cause, groupsOf } from "../problems.ts";
import { factsOf, groundsOf, SUBJECTS, verdictLabel } from "../wording.ts";

export interface Cell extends Omit<MatrixFile["cells"][number], "verdict"> {
  results: Results;
}

export interface Matrix extends Pick<Results, "startedAt" | "durationMs"> {
  /** Row by row, with a row for each CLI. */
  cells: Cell[];
}

/** A state, and how it is shown. */
export interface Mark {
  tone: Status;
  label: string;
}

export interface Reason {
  id: string;
  /** Whose fault it is. */
  blame: string;
  text: string;
  advice: boolean;
  /** How many more have this cause. */
  alike: number;
  anchor?: string | undefined;
}

export interface Summary extends Mark {
  partial: boolean;
  handOver: Mark & { why?: string; anchor?: string };
  /** Why there is no verdict, or what the verdict leaves out. */
  notes: string[];
  tallies: { label: string; counts: Results["counts"] }[];
  /** The most telling first. */
  reasons: Reason[];
}

const LONGEST_TEXT = 300;
const BLAME: Record<Owner, string> = {
  pair: "either",
  cli: "CLI",
  // In a pairing, the operator drives that pairing's CLI.
  operatorCli: "CLI",
  operator: "operator",
  "stand-in": "stand-in",
  machine: "machine",
  harness: "harness",
};
const TALLIES = { pair: "Together", cli: "CLI", operator: "Operator" };

/** As for `run`. A pairing in which nothing ran counts as a skipped scenario does there. */
export function exitCodeOfMatrix({ cells }: Matrix): number {
  const has = (verdict: Results["verdict"]): boolean => cells.some(({ results }) => results.verdict === verdict);
  if (has("error")) return 3;
  if (has("failed")) return 1;
  return has("passed") ? 0 : 2;
}

export function headlineOf({ cells }: Matrix): Mark {
  const count = (verdict: Results["verdict"]): number =>
    cells.filter(({ results }) => results.verdict === verdict).length;
  const rest = { failed: "failed", error: "with no verdict", "nothing-ran": "not tested" } as const;
  const label = [
    `${count("passed")} of ${plural(cells.length, "pairing")} passed`,
    ...(Object.keys(rest) as (keyof typeof rest)[])
      .filter(count)
      .map((verdict) => `${count(verdict)} ${rest[verdict]}`),
  ].join(", ");
  if (count("passed") === cells.length) return { tone: "passed", label };
  return { tone: count("failed") > 0 && count("error") === 0 ? "failed" : "error", label };
}

export interface Heading {
  /** As the user named it. */
  subject: string;
  label: string;
  version: string | undefined;
}

/** The subjects of an axis. A path is shown by its file name where that tells it from the others. */
export function headingsOf({ cells }: Matrix, axis: "cli" | "operator"): Heading[] {
  const subjects = [...new Set(cells.map((cell) => cell[axis]))];
  return subjects.map((subject) => ({
    subject,
    label: subjects.filter((other) => basename(other) === basename(subject)).length > 1 ? subject : basename(subject),
    version: cells
      .filter((cell) => cell[axis] === subject)
      .map(({ results }) => results.subjects[axis].version)
      .find((version) => version !== "unknown"),
  }));
}

/** What holds for every pairing: the selection, the environment and the gate. */
export function commonFactsOf({ cells }: Matrix): [string, string][] {
  const { results } = cells.find((cell) => cell.results.features) ?? cells[0] ?? {};
  if (!results) return [];
  const ofSubjects = Object.values(SUBJECTS).map((label) => label.toLowerCase());
  const facts = factsOf(results).filter(([label]) => !ofSubjects.includes(label.toLowerCase()));
  return [["Scenarios", String(results.scenarios.length)], ...facts];
}

export function summarize(results: Results): Summary {
  const causes = groupsOf(results).flatMap((group) => group.causes);
  const tallies = Object.entries(TALLIES).flatMap(([side, label]) => {
    const own = results.scenarios.filter(({ judges, attempts }) => sideOf(judges) === side && attempts.length > 0);
    return own.length > 0 ? { label, counts: countByStatus(own) } : [];
  });
  return {
    ...markOf(results, causes),
    partial: results.partial === true,
    handOver: handOverOf(results),
    notes: notesOn(results),
    tallies,
    reasons: causes.toSorted((a, b) => rankOf(a) - rankOf(b)).map((cause) => reasonOf(cause, results)),
  };
}

export function describeCounts(counts: Results["counts"]): string {
  const words = { passed: "passed", failed: "failed", "known-failure": "known", error: "in error", skipped: "skipped" };
  return (Object.keys(words) as Status[])
    .filter((status) => counts[status] > 0)
    .map((status) => `${counts[status]} ${words[status]}`)
    .join(", ");
}

function markOf(results: Results, causes: Cause[]): Mark {
  const { verdict } = results;
  const gating = causes.filter(({ gates }) => gates);
  if (verdict === "failed" && gating.every(({ basis }) => basis === "advice"))
    return { tone: "error", label: "Failed only advice" };
  const tones = { passed: "passed", failed: "failed", "nothing-ran": "skipped", error: "error" } as const;
  return { tone: tones[verdict], label: verdictLabel(results) };
}

/** The main check is the deploy and the rebuild. The scenario's other checks look at a hand-over that has worked. */
function handOverOf({ scenarios, features }: Results): Summary["handOver"] {
  const scenario = scenarios.find(({ id }) => id === HAND_OVER);
  const main = scenario?.checks.find(({ name }) => name === MAIN_CHECK);
  const anchor = scenario?.id;
  if (main && hasFailed(main) && main.kind !== "not-started")
    return { tone: "failed", label: "Hand-over fails", anchor };
  if (main?.status === "passed") return { tone: "passed", label: "Hand-over works", anchor };
  const lacking = features && coreFeatures.find((feature) => !features.present.includes(feature));
  if (lacking) return { tone: "skipped", label: "No hand-over", why: `It needs ${describeFeature(lacking)}.` };
  const skip = scenario?.status === "skipped" ? scenario.reason : undefined;
  return { tone: "skipped", label: "Hand-over not tested", why: skip && `It ${brief(skip)}.`, anchor };
}

function notesOn(results: Results): string[] {
  if (results.verdict === "error" || results.verdict === "nothing-ran") return [brief(groundsOf(results))];
  return (results.notTested ?? []).map((role) => `The ${SUBJECTS[role]} was not tested.`);
}

/** What kept the run from its work, then the hand-over, and then the report's own order, which is by harm. */
function rankOf({ group, id }: Cause): number {
  if (group === "down" || group === "error") return 0;
  return id === HAND_OVER ? 1 : 2;
}

function reasonOf(cause: Cause, results: Results): Reason {
  const { id, text, faults, basis, alike, anchor } = cause;
  // A cell has room for one line, and a failed step's own error says the most.
  const gist = brief(faults[0]?.buildError ?? text);
  return { id, blame: blameFor(cause, results), text: gist, advice: basis === "advice", alike: alike.length, anchor };
}

function blameFor({ kind, id, owner = "pair" }: Cause, { features }: Results): string {
  if (kind === "stale") return "baseline";
  if (kind !== "missing") return BLAME[owner];
  if (features?.unavailable.includes(id)) return "environment";
  return id.startsWith("cli:") ? BLAME.cli : BLAME.operator;
}

function brief(text: string): string {
  return cut(firstLine(text), LONGEST_TEXT);
}
