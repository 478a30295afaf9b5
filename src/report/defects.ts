// How defects read: a row for each, in every format.

import { groupBy } from "es-toolkit";
import type { Owner } from "../contract/failure.ts";
import { plural, printable } from "../util/text.ts";
import type { Defect } from "../verdict/defects.ts";
import { isScenario } from "../verdict/failures.ts";
import { someOf } from "./faults.ts";

const LONGEST_TITLE = 100;

const SHORT_OWNERS: Partial<Record<Owner, string>> = { cli: "CLI", operatorCli: "operator's CLI" };

export function ownerOf({ subject }: Defect): string {
  return SHORT_OWNERS[subject] ?? subject;
}

/** What sets it apart from a known defect that breaks the contract. */
export function marksOf({ known, excused, advice }: Defect): string[] {
  return [...(known ? [] : ["new"]), ...(advice ? ["advice"] : []), ...(excused ? ["excused"] : [])];
}

/** Such as "3 defects: 1 new, 2 known. The baseline excuses 2." */
export function tallyOf(defects: Defect[]): string {
  const count = (test: (defect: Defect) => boolean): number => defects.filter(test).length;
  const [known, advice, excused] = [count((d) => d.known), count((d) => d.advice), count((d) => d.excused)];
  return [
    `${plural(defects.length, "defect")}: ${defects.length - known} new, ${known} known.`,
    ...(advice > 0 ? [`${advice} only against advice.`] : []),
    ...(excused > 0 ? [`The baseline excuses ${excused}.`] : []),
  ].join(" ");
}

/** One line for each, in columns. */
export function rowsOf(defects: Defect[]): string[] {
  const rows = defects.map((defect) => {
    // The id of a new one says that it is new.
    const marks = marksOf(defect).filter((mark) => mark !== "new");
    const title = startOf(printable(defect.title)) + (marks.length > 0 ? ` (${marks.join(", ")})` : "");
    return { cells: [defect.harm, ownerOf(defect), defect.id], title: title.replace(/\s+/g, " ") };
  });
  const widths = [0, 1, 2].map((column) => Math.max(...rows.map(({ cells }) => cells[column]?.length ?? 0)));
  return rows.map(({ cells, title }) => [...cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)), title].join("  "));
}

function startOf(title: string): string {
  return title.length > LONGEST_TITLE ? `${title.slice(0, LONGEST_TITLE - 1).replace(/\p{Cs}$/u, "")}…` : title;
}

/** Each check that it fails and each place that it violates. */
export function symptomLinesOf({ symptoms }: Defect): string[] {
  const same = groupBy(symptoms, ({ item, part }) => JSON.stringify([item.id, part]));
  return Object.values(same).flatMap(([first, ...others]) => {
    if (!first) return [];
    const seenIn = someOf([...new Set([first, ...others].map(({ scenario }) => scenario))]);
    return isScenario(first.item)
      ? `${first.item.id} "${first.part}"`
      : `${first.item.id} in ${first.part} (${seenIn})`;
  });
}

/** What `report defects --json` prints. */
export function defectsAsData(defects: Defect[]): unknown[] {
  return defects.map(({ id, title, harm, subject, known, scenarios, advice, excused, listed }) => {
    const { repository, place, cure, link, shownByFix } = listed ?? {};
    return { id, title, harm, subject, known, scenarios, advice, excused, repository, place, cure, link, shownByFix };
  });
}
