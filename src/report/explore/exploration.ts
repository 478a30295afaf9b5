// What `explore` has found, and the words that all of its outputs share.

import type { Harm } from "../../contract/requirement.ts";
import { plural } from "../../util/text.ts";

export interface Finding {
  summary: string;
  /** It is a listed defect of upstream's. */
  known: boolean;
  /** Its shortest history, as shell commands. */
  steps: string[];
  /** The id of the listed defect. */
  defect?: string | undefined;
  harm: Harm;
  /** These three are what a listed defect is matched by. */
  check: string;
  signature: string;
  when: string[];
  reason: string;
  /** The numbers of the cases that showed it. */
  cases: number[];
  /** The history as a scenario. */
  scenario?: string | undefined;
}

export interface Exploration {
  seed: number;
  /** How many were played. */
  cases: number;
  pairs: { covered: number; all: number };
  /** New ones first, and then by harm. */
  findings: Finding[];
  /** Misses that did not come again when their history was played once more. */
  unsteady: Finding[];
  /** What kept checks from being made, through no fault of a subject. */
  errors: string[];
  /** The command that plays the same cases. */
  again: string;
  facts: [string, string][];
  startedAt: string;
  durationMs: number;
}

export interface Section {
  title: string;
  tone: "failed" | "known-failure" | "error";
  findings: Finding[];
}

const newIn = ({ findings }: Exploration): Finding[] => findings.filter(({ known }) => !known);

/** A new finding stands, whatever went wrong later. */
export function exitCodeOfExploration(exploration: Exploration): 0 | 1 | 3 {
  return newIn(exploration).length > 0 ? 1 : exploration.errors.length > 0 ? 3 : 0;
}

export function headlineOf(exploration: Exploration): string {
  const { cases, findings, errors } = exploration;
  const fresh = newIn(exploration).length;
  const news = fresh > 0 ? plural(fresh, "new finding") : errors.length > 0 ? "No verdict" : "Nothing new";
  const known = findings.length - fresh;
  return `${news} in ${plural(cases, "case")}${known > 0 ? `, and ${plural(known, "known defect")}` : ""}`;
}

export function reachOf({ seed, pairs }: Exploration): string {
  return `The seed was ${seed}. The cases covered ${pairs.covered} of ${pairs.all} pairs of choices.`;
}

export function sectionsOf(exploration: Exploration): Section[] {
  const sections: Section[] = [
    { title: "New", tone: "failed", findings: newIn(exploration) },
    { title: "Known", tone: "known-failure", findings: exploration.findings.filter(({ known }) => known) },
    { title: "Seen once, and not when played again", tone: "error", findings: exploration.unsteady },
  ];
  return sections.filter(({ findings }) => findings.length > 0);
}

export function remarkOn({ harm, defect, cases }: Finding): string {
  return [harm, defect, cases.length > 0 && plural(cases.length, "case")].filter(Boolean).join(", ");
}
