// What the page, the Markdown and the terminal all say of an upgrade, so that they cannot disagree.

import { plural } from "../../util/text.ts";
import type { First, Leg, Upgrade, UpgradeDefect } from "../../verdict/upgrade-schema.ts";

export const QUESTION = "May I upgrade?";
export const TONES = { safe: "passed", unsafe: "failed", error: "error" } as const;

const MOST_NAMES = 10;
const FIRSTS: Record<First, string> = { cli: "CLI first", operator: "Operator first" };
const OWNERS: Partial<Record<UpgradeDefect["subject"], string>> = { cli: "CLI", operatorCli: "operator's CLI" };

export interface Way {
  label: string;
  verdict: Upgrade["verdict"];
  legs: (Leg & { label: string })[];
}

/** The orders, the safe one first. With one subject to replace, there is only one. */
export function waysOf({ orders, changes }: Upgrade): Way[] {
  const newOne = (subject: First | undefined): string => (subject === "cli" ? "New CLI" : "New operator");
  return orders
    .filter(({ first }) => changes.includes(first))
    .toSorted((a, b) => Number(b.verdict === "safe") - Number(a.verdict === "safe"))
    .map(({ first, verdict, legs }) => {
      const last = changes.find((subject) => subject !== first) ?? first;
      return {
        label: changes.length === 2 ? FIRSTS[first] : `Only the ${first === "cli" ? "CLI" : first} changes`,
        verdict,
        legs: legs.map((leg) => ({ ...leg, label: newOne(leg.stage === "both" ? last : first) })),
      };
    });
}

export function verdictWord(verdict: Upgrade["verdict"]): string {
  return { safe: "safe", unsafe: "not safe", error: "no answer" }[verdict];
}

export function rollbackWord({ rollback }: Upgrade): string {
  return { works: "works", fails: "fails", "not-tried": "not tried" }[rollback.verdict];
}

export interface Section {
  title: string;
  tone: "failed" | "passed" | "skipped";
  defects: UpgradeDefect[];
  /** Whether each is told in full. */
  isDetailed: boolean;
}

export function sectionsOf({ breaks, rollback, fixes, stays }: Upgrade): Section[] {
  const sections: Section[] = [
    { title: "What would newly break", tone: "failed", defects: breaks, isDetailed: true },
    { title: "What a rollback would break", tone: "failed", defects: rollback.breaks, isDetailed: true },
    { title: "What gets fixed", tone: "passed", defects: fixes, isDetailed: false },
    { title: "What you have already, which does not count", tone: "skipped", defects: stays, isDetailed: false },
  ];
  return sections.filter(({ defects }) => defects.length > 0);
}

export function ownerOf({ subject }: UpgradeDefect): string {
  return OWNERS[subject] ?? subject;
}

/** The rows below a defect's title. Only the workaround is our own prose, with code in backticks. */
export function detailsOf(defect: UpgradeDefect, { changes }: Upgrade): [label: string, text: string][] {
  const { seen, functions, orders, hits, stages } = defect;
  const [only, other] = orders;
  const isInOneOrder = changes.length === 2 && only && !other && !stages.includes("rollback");
  const rows: [string, string | false | undefined][] = [
    ["Seen", seen],
    ["With", functions.join(", ")],
    ["Order", isInOneOrder && `${FIRSTS[only]} only`],
    ["Yours", hits && (hits.length > 0 ? namesOf(hits) : "none of your Functions")],
  ];
  return rows.flatMap(([label, text]) => (text ? [[label, text]] : []));
}

export function namesOf(names: string[]): string {
  const more = names.length - MOST_NAMES;
  return names.slice(0, MOST_NAMES).join(", ") + (more > 0 ? `, and ${more} more in upgrade.json` : "");
}

/** What follows the name of the user's context. */
export function clusterSentence({ functions, dropped }: NonNullable<Upgrade["cluster"]>): string {
  const fate =
    dropped.length > 0 ? "The new CRD would drop these fields:" : "The new CRD would drop none of their fields.";
  return `has ${plural(functions, "Function")}.${functions > 0 ? ` ${fate}` : ""}`;
}

/** Each subject, before and after. */
export function pairRows({ from, to }: Upgrade): [label: string, from: string, to: string][] {
  const roles = { cli: "CLI", operator: "Operator", operatorCli: "Operator's CLI" } as const;
  const rows = (Object.keys(roles) as (keyof typeof roles)[]).map((role): [string, string, string] => {
    const [before, after] = [from[role], to[role]];
    return [roles[role], `${before.name} ${before.version}`, `${after.name} ${after.version}`];
  });
  return (from.mutant ?? to.mutant) ? [...rows, ["Mutant", from.mutant ?? "none", to.mutant ?? "none"]] : rows;
}
