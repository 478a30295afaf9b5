// How a comparison of two runs reads.

import { groupBy, uniq } from "es-toolkit";
import { MAIN_CHECK } from "../contract/requirement.ts";
import { cut, defused, firstLine, printable } from "../util/text.ts";
import type { Change, ChangeKind, Comparison } from "../verdict/compare.ts";
import { isScenario } from "../verdict/failures.ts";
import type { Results } from "../verdict/schema.ts";
import { faultsOf, OWNERS, rankOfHarm } from "./faults.ts";
import { factsOf, whyUnchecked } from "./wording.ts";

const SECTIONS: Record<ChangeKind, string> = {
  broke: "Broke",
  changed: "Fails for another cause",
  stopped: "Stopped running",
  reached: "Fails, and was blocked before",
  blocked: "Now blocked by an earlier miss",
  fixed: "Fixed",
  started: "Started running",
};

interface ComparisonText {
  summary: string;
  /** In what was tested, and how. */
  differences: string[];
  sections: { title: string; lines: { name: string; text: string }[] }[];
}

export function describeComparison({ changes }: Comparison, before: Results, after: Results): ComparisonText {
  const byKind: Partial<Record<string, Change[]>> = groupBy(changes, ({ kind }) => kind);
  const count = (kind: ChangeKind): number => byKind[kind]?.length ?? 0;
  const summary = [
    `${count("broke")} broke, ${count("fixed")} fixed, ${count("stopped")} stopped running`,
    count("changed") > 0 && `${count("changed")} failing for another cause`,
    count("reached") > 0 && `${count("reached")} failing where blocked before`,
  ];
  return {
    summary: summary.filter(Boolean).join(", "),
    differences: differencesOf(before, after),
    sections: Object.entries(SECTIONS).flatMap(([kind, title]) => {
      const rank = (change: Change): number => rankOfHarm(harmOf(change));
      const own = byKind[kind]?.toSorted((a, b) => Number(b.gates) - Number(a.gates) || rank(a) - rank(b));
      const lines = own?.map((change) => ({ name: nameOf(change), text: cut(firstLine(textOf(change)), 300) }));
      return lines ? { title, lines } : [];
    }),
  };
}

/** Its last line is the counts. */
export function formatComparison({ summary, differences, sections }: ComparisonText): string {
  const blocks = sections.map(({ title, lines }) => [title, ...lines.map(({ name, text }) => `  ${name}: ${text}`)]);
  const text = [...blocks, differences, [summary]].flatMap((block) => (block.length > 0 ? block.join("\n") : []));
  return defused(printable(text.join("\n\n")));
}

function nameOf({ item, part }: Change): string {
  if (part === undefined) return item.id;
  if (!isScenario(item)) return `${item.id}, in ${part}`;
  return part === MAIN_CHECK ? item.id : `${item.id}, check "${part}"`;
}

function harmOf({ item, part }: Change): Results["scenarios"][number]["harm"] {
  return faultsOf(item).find(({ name }) => name === part)?.harm ?? item.harm;
}

function textOf(change: Change): string {
  const { kind, item, miss, absent, gates } = change;
  if (kind === "fixed" || kind === "started") return item.title;
  if (!miss) return whyNotRun(change);
  const notes = [
    item.basis,
    harmOf(change),
    miss.owner && OWNERS[miss.owner],
    miss.scenario && `in ${miss.scenario}`,
    absent && "did not run before",
    !gates && "does not gate",
  ];
  return `(${notes.filter(Boolean).join("; ")}) ${firstLine(miss.reason ?? "")}`;
}

function whyNotRun({ item, part, absent }: Change): string {
  if (absent) return "It is not in the new run.";
  if (!isScenario(item))
    return item.unread?.length ? whyUnchecked(item.unread) : "No scenario that ran could check it.";
  const result = part === undefined ? item : item.checks.find(({ name }) => name === part);
  return result ? `${result.status}: ${result.reason ?? "no reason given"}` : "The scenario ended before it.";
}

/** What two runs were of, side by side. */
export function factsOfBoth(before: Results, after: Results): { label: string; text: string; differs: boolean }[] {
  const [old, now] = [new Map(factsOf(before)), new Map(factsOf(after))];
  return uniq([...now.keys(), ...old.keys()]).map((label) => {
    const [was = "none", is = "none"] = [old.get(label), now.get(label)];
    return { label, text: was === is ? is : `${was} → ${is}`, differs: was !== is };
  });
}

function differencesOf(before: Results, after: Results): string[] {
  const facts = factsOfBoth(before, after).flatMap(({ label, text, differs }) => (differs ? `${label}: ${text}` : []));
  const onlyIn = ({ features }: Results, other: Results): string =>
    features?.present.filter((feature) => other.features?.present.includes(feature) === false).join(", ") ?? "";
  const isOld = ({ scenarios }: Results): boolean => scenarios.some(({ migrated }) => migrated);
  const rest = {
    "Features lost": onlyIn(before, after),
    "Features gained": onlyIn(after, before),
    "The old run did not finish": firstLine(before.error ?? ""),
    "The new run did not finish": firstLine(after.error ?? ""),
    "One report is of an earlier release":
      isOld(before) !== isOld(after) &&
      "it has one result for each scenario, so a check that its first failure hid counts as having passed there",
  };
  return [...facts, ...Object.entries(rest).flatMap(([label, value]) => (value ? `${label}: ${value}` : []))];
}
