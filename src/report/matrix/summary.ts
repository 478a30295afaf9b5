// What the page, the Markdown and the terminal all say of a matrix, so that they cannot disagree.

import { basename } from "node:path";
import { isCliDown, isSubjectDown } from "../../contract/failure.ts";
import { coreFeatures } from "../../contract/features.ts";
import { type Side, sideOf } from "../../contract/sides.ts";
import { cut, firstLine, plural } from "../../util/text.ts";
import { describeFeature } from "../../verdict/features.ts";
import { countByStatus } from "../../verdict/judge.ts";
import type { MatrixFile, Results, ScenarioResult, Status } from "../../verdict/schema.ts";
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
const BLAME: Record<Side, string> = { pair: "either", cli: "CLI", operator: "operator", environment: "environment" };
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
    reasons: causes
      .map((cause) => ({ cause, rank: rankOf(cause, results) }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ cause }) => reasonOf(cause, results)),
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

/** The hand-over is where the developer's CLI and the operator are both judged, on the Secret that passes between them. */
const isHandOver = ({ suite, judges = [] }: ScenarioResult): boolean =>
  suite === "secrets" && judges.includes("cli") && judges.includes("operator");

function handOverOf({ scenarios, features }: Results): Summary["handOver"] {
  const own = scenarios.filter(isHandOver);
  const failures = own.filter(({ status }) => status === "failed" || status === "known-failure");
  const failure = failures.find(({ basis }) => basis !== "advice");
  if (failure) return { tone: "failed", label: "Hand-over fails", anchor: failure.id };
  const pass = own.find(({ status }) => status === "passed");
  if (pass && own.every(({ status }) => status !== "error"))
    return { tone: "passed", label: "Hand-over works", anchor: pass.id };
  const lacking = features && coreFeatures.find((feature) => !features.present.includes(feature));
  if (lacking) return { tone: "skipped", label: "No hand-over", why: `It needs ${describeFeature(lacking)}.` };
  const skip = own.find(({ status }) => status === "skipped");
  return {
    tone: "skipped",
    label: "Hand-over not tested",
    why: skip?.reason && `It ${brief(skip.reason)}.`,
    anchor: skip?.id,
  };
}

function notesOn(results: Results): string[] {
  if (results.verdict === "error" || results.verdict === "nothing-ran") return [brief(groundsOf(results))];
  return (results.notTested ?? []).map((role) => `The ${SUBJECTS[role]} was not tested.`);
}

function idsOf(cause: Cause): string[] {
  return [cause, ...cause.alike].map(({ id }) => id);
}

/** What kept the run from its work, the hand-over, and then the contract before advice, each with the pair's first. */
function rankOf(cause: Cause, results: Results): number {
  if (cause.group === "down" || cause.group === "error") return 0;
  if (cause.basis === "advice") return 6;
  const scenarios = results.scenarios.filter(({ id }) => idsOf(cause).includes(id));
  if (scenarios.some(isHandOver)) return 1;
  if (cause.group === "missing") return 2;
  if (scenarios.length === 0 || cause.group === "stale") return 5;
  return scenarios.some(({ judges }) => sideOf(judges) === "pair") ? 3 : 4;
}

function reasonOf(cause: Cause, results: Results): Reason {
  const handOver = results.scenarios.find((scenario) => isHandOver(scenario) && idsOf(cause).includes(scenario.id));
  const { id, text, anchor } = [cause, ...cause.alike].find((problem) => problem.id === handOver?.id) ?? cause;
  const advice = cause.basis === "advice";
  return { id, blame: blameFor(cause, results), text: brief(gist(text)), advice, alike: cause.alike.length, anchor };
}

function blameFor(cause: Cause, { scenarios, invariants, features }: Results): string {
  const { kind, id, text } = cause;
  if (kind === "error") return BLAME.environment;
  if (kind === "stale") return "baseline";
  if (kind === "missing" && features?.unavailable.includes(id)) return BLAME.environment;
  if (kind === "missing") return id.startsWith("cli:") ? BLAME.cli : BLAME.operator;
  if (isSubjectDown(text)) return isCliDown(text) ? BLAME.cli : BLAME.operator;
  const items = [...scenarios, ...invariants].filter((item) => idsOf(cause).includes(item.id));
  // If a scenario that judges one subject alone fails in the same way, that subject is at fault in all of them.
  const [side, ...others] = new Set(items.map(({ judges }) => sideOf(judges)).filter((each) => each !== "pair"));
  return BLAME[side && others.length === 0 ? side : "pair"];
}

/** A cell has room for the end of a chain of errors, which is where the cause is. */
function gist(text: string): string {
  return firstLine(text).replace(/^.*; it shows (?:.*: (?=Error: ))?/, "");
}

function brief(text: string): string {
  return cut(firstLine(text), LONGEST_TEXT);
}
