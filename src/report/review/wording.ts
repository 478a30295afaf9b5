// How a review reads, in every format.

import { diffArrays } from "diff";
import { cut, firstLine, plural } from "../../util/text.ts";
import { type Area, areas, type Example, type Finding, type Review, type Words } from "./review.ts";

const TITLES: Record<Area, string> = {
  checks: "Checks that fail on both sides, but differently",
  stored: "Changes to what is stored",
  actions: "Changes to what the programs do",
  wording: "Changes to wording",
};

export interface Section {
  title: string;
  tone: "failed" | "passed" | "error" | "skipped";
  findings: Finding[];
}

export function sectionsOf({ regressions, fixes, changes }: Review): Section[] {
  const sections: Section[] = [
    { title: "Regressions", tone: "failed", findings: regressions },
    { title: "Fixed", tone: "passed", findings: fixes },
    ...areas.map((area): Section => {
      const findings = changes.filter((change) => change.area === area);
      return { title: TITLES[area], tone: area === "wording" ? "skipped" : "error", findings };
    }),
  ];
  return sections.filter(({ findings }) => findings.length > 0);
}

export function headlineOf({ verdict, ran, regressions, fixes, changes, untested, error = "" }: Review): string {
  if (verdict === "error") return `No verdict: ${cut(firstLine(error), 300)}`;
  const gap =
    untested.length > 0 ? ` No scenario reaches some changed lines of ${plural(untested.length, "file")}.` : "";
  if (ran.length === 0) return `No scenario reaches this change, so none ran.${gap && " Its lines are untested."}`;
  const where = `in ${plural(ran.length, "scenario")}`;
  if (verdict === "same") return `Same: nothing behaves differently ${where}.${gap}`;
  const counts = [
    plural(regressions.length, "regression"),
    plural(fixes.length, "fix", "fixes"),
    plural(changes.length, "other change"),
  ];
  return `${verdict === "regressed" ? "Regressed" : "Changed"}: ${counts[0]}, ${counts[1]} and ${counts[2]} ${where}.${gap}`;
}

/** A finding's one line. */
export function lineOf({ words, scenarios }: Finding): Words {
  const [only, ...others] = scenarios;
  return [...words, `, in ${others.length === 0 ? only : plural(scenarios.length, "scenario")}`];
}

export function plainText(words: Words): string {
  return words.map((word) => (typeof word === "string" ? word : `\`${word.code}\``)).join("");
}

/** The before and after, as in a diff. */
export function diffLinesOf({ before, after }: Example): { sign: "-" | "+"; text: string }[] {
  const [old, now] = [before?.split("\n") ?? [], after?.split("\n") ?? []];
  return diffArrays(old, now).flatMap(({ added, removed, value }) =>
    added || removed ? value.map((text) => ({ sign: added ? "+" : "-", text }) as const) : [],
  );
}

export function remarksOf({ notes, unsteady }: Review): string[] {
  if (unsteady.length === 0) return notes;
  return [...notes, `Left out, since their results differ between runs of one side: ${cut(unsteady.join("; "), 600)}.`];
}
