// What the page, the Markdown and the terminal all say of a matrix, so that they cannot disagree.

import { basename } from "node:path";
import type { Harm } from "../../contract/requirement.ts";
import { cut, firstLine, plural } from "../../util/text.ts";
import { isScenario } from "../../verdict/failures.ts";
import type { Job } from "../../verdict/matrix-schema.ts";
import type { Results, Status } from "../../verdict/schema.ts";
import { groupsOf, isFileable } from "../problems.ts";
import { factsOf, groundsOf, SUBJECTS, verdictLabel } from "../wording.ts";
import { JOBS, jobsOf } from "./jobs.ts";
import { type Axis, type Cell, type Placed, placeDefects } from "./placing.ts";

export interface Matrix extends Pick<Results, "startedAt" | "durationMs"> {
  /** Row by row, with a row for each CLI. */
  cells: Cell[];
}

/** A state, and how it is shown. */
export interface Mark {
  tone: Status;
  label: string;
}

export interface Fault {
  id: string;
  title: string;
  harm: Harm;
  /** "either" if neither the record nor the other pairings tell. */
  blame: "CLI" | "operator" | "either";
  /** Such as "advice". */
  marks: string[];
  /** Its row in a pairing's report, from the matrix's directory. */
  href: string;
}

export interface Heading {
  /** As the user named it. */
  subject: string;
  label: string;
  version: string | undefined;
  /** Its own, whatever it is paired with. The worst first. */
  faults: Fault[];
}

export interface Summary extends Mark {
  cell: Cell;
  cli: Heading;
  operator: Heading;
  jobs: Job[];
  /** Those that only this pairing has. */
  faults: Fault[];
  /** Why there is no verdict, what the verdict leaves out, and what fails it besides defects. */
  notes: string[];
}

interface Table {
  headline: Mark;
  clis: Heading[];
  operators: Heading[];
  /** Row by row. */
  pairings: Summary[];
}

export const JOB_MARKS: Record<Job["status"], Mark> = {
  works: { tone: "passed", label: "works" },
  fails: { tone: "failed", label: "fails" },
  "not-offered": { tone: "skipped", label: "not offered" },
  "not-tested": { tone: "skipped", label: "not tested" },
};

const LONGEST_TEXT = 300;
const BLAME = { cli: "CLI", operator: "operator" } as const;

/** As for `run`. A pairing in which nothing ran counts as a skipped scenario does there. */
export function exitCodeOfMatrix({ cells }: Matrix): number {
  const has = (verdict: Results["verdict"]): boolean => cells.some(({ results }) => results.verdict === verdict);
  if (has("error")) return 3;
  if (has("failed")) return 1;
  return has("passed") ? 0 : 2;
}

export function tableOf({ cells }: Matrix): Table {
  const placed = placeDefects(cells);
  const [clis, operators] = [headingsOf(cells, "cli", placed), headingsOf(cells, "operator", placed)];
  const pairings = clis.flatMap((cli) =>
    operators.flatMap((operator): Summary | [] => {
      const cell = cells.find((each) => each.cli === cli.subject && each.operator === operator.subject);
      if (!cell) return [];
      const faults = placed.filter((each) => each.cell === cell && !each.axis).map(faultOf);
      const jobs = jobsOf(cell.results).map((job) => ({ ...job, why: job.why && brief(job.why) }));
      return { ...markOf(cell.results, jobs, faults), cell, cli, operator, jobs, faults, notes: notesOn(cell.results) };
    }),
  );
  return { headline: headlineOf(pairings, placed), clis, operators, pairings };
}

/** What holds for every pairing: the selection, the environment and the gate. */
export function commonFactsOf({ cells }: Matrix): [string, string][] {
  const { results } = cells.find((cell) => cell.results.features) ?? cells[0] ?? {};
  if (!results) return [];
  const ofSubjects = Object.values(SUBJECTS).map((label) => label.toLowerCase());
  const facts = factsOf(results).filter(([label]) => !ofSubjects.includes(label.toLowerCase()));
  return [["Scenarios", String(results.scenarios.length)], ...facts];
}

/** Such as "outage, CLI; advice". Whose it is goes without saying at a row or a column. */
export function describeFault({ harm, blame, marks }: Fault, withBlame: boolean): string {
  return [harm, ...(withBlame ? [`at fault: ${blame}`] : []), ...marks].join(", ");
}

/** The subjects of an axis. A path is shown by its file name where that tells it from the others. */
function headingsOf(cells: Cell[], axis: Axis, placed: Placed[]): Heading[] {
  const subjects = [...new Set(cells.map((cell) => cell[axis]))];
  const tailOf = (subject: string): string => subject.split("/").slice(-2).join("/");
  const isAlone = (subject: string, shorten: (path: string) => string): boolean =>
    subjects.filter((other) => shorten(other) === shorten(subject)).length === 1;
  return subjects.map((subject) => ({
    subject,
    label: [basename, tailOf].find((shorten) => isAlone(subject, shorten))?.(subject) ?? subject,
    version: cells
      .filter((cell) => cell[axis] === subject)
      .map(({ results }) => results.subjects[axis].version)
      .find((version) => version !== "unknown"),
    faults: placed.filter((each) => each.axis === axis && each.cell[axis] === subject).map(faultOf),
  }));
}

function faultOf({ defect, cell, blame }: Placed): Fault {
  const { id, title, harm, advice, excused, symptoms } = defect;
  const [{ item }] = symptoms;
  return {
    ...{ id, title: brief(title), harm },
    blame: blame ? BLAME[blame] : "either",
    marks: [...(advice ? ["advice"] : []), ...(excused ? ["excused"] : [])],
    href: `${cell.reportDir}/report.html#${isScenario(item) ? "" : "invariant:"}${item.id}`,
  };
}

function markOf(results: Results, jobs: Job[], faults: Fault[]): Mark {
  if (results.verdict === "error") return { tone: "error", label: verdictLabel(results) };
  if (groupsOf(results).some(({ causes }) => causes.some(({ group }) => group === "down")))
    return { tone: "failed", label: "A subject does not start" };
  const failing = jobs.filter(({ status }) => status === "fails").map(({ name }) => name);
  const works = jobs.some(({ status }) => status === "works");
  if (failing.length > 0) {
    const names = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(failing);
    const isUsable = works && !failing.includes("deploy") && !failing.includes("rebuild");
    return isUsable
      ? { tone: "known-failure", label: `Works, but no ${names}` }
      : { tone: "failed", label: `No ${names}` };
  }
  if (!works) return { tone: "skipped", label: "No job was tested" };
  if (faults.length > 0) return { tone: "known-failure", label: `Works, with ${plural(faults.length, "fault")}` };
  return { tone: "passed", label: "Works" };
}

function headlineOf(pairings: Summary[], placed: Placed[]): Mark {
  const tested = pairings.flatMap(({ jobs }) => jobs).filter(({ status }) => status === "works" || status === "fails");
  const tallies = Object.keys(JOBS).flatMap((name) => {
    const own = tested.filter((job) => job.name === name);
    const working = own.filter(({ status }) => status === "works").length;
    return own.length > 0 ? `${name} ${working} of ${own.length}` : [];
  });
  const open = pairings.filter(({ tone }) => tone === "error").length;
  const own = placed.filter(({ axis }) => axis).length;
  const sentences = [
    tallies.length > 0 ? `Pairings in which each job works: ${tallies.join(", ")}` : "No job was tested",
    ...(open > 0 ? [`${plural(open, "pairing has", "pairings have")} no verdict`] : []),
    ...(own > 0 ? [`The subjects have ${plural(own, "defect")} of their own`] : []),
    ...(placed.length > own ? [`${plural(placed.length - own, "fault shows", "faults show")} only in a pairing`] : []),
  ];
  const isClean = placed.length === 0 && tallies.length > 0;
  const hasFailed = pairings.some(({ tone }) => tone === "failed");
  const tone = open > 0 ? "error" : hasFailed ? "failed" : isClean ? "passed" : "skipped";
  return { tone, label: `${sentences.join(". ")}.` };
}

function notesOn(results: Results): string[] {
  const others = groupsOf(results)
    .flatMap(({ causes }) => causes)
    .filter((cause) => !isFileable(cause))
    .map(({ id, text }) => brief(`${id}: ${firstLine(text)}`));
  if (results.verdict === "error" || results.verdict === "nothing-ran") return [brief(groundsOf(results)), ...others];
  return [...(results.notTested ?? []).map((role) => `The ${SUBJECTS[role]} was not tested.`), ...others];
}

function brief(text: string): string {
  return cut(firstLine(text), LONGEST_TEXT);
}
