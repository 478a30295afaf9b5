// What changed between two runs. Baselines play no part: a known failure is a failure.

import { explain, factsOf, whyUnchecked } from "../report/wording.ts";
import { cut, defused, firstLine, groupBy, printable } from "../util/text.ts";
import { gates } from "./judge.ts";
import type { Item, Results } from "./schema.ts";

const SECTIONS = {
  broke: "Broke",
  stopped: "Stopped running",
  changed: "Fails for another cause",
  fixed: "Fixed",
  started: "Started running",
};

interface Change {
  kind: keyof typeof SECTIONS;
  id: string;
  text: string;
  gates: boolean;
}

export interface Comparison {
  /** Something broke or stopped running, or the new run did not finish. */
  regressed: boolean;
  summary: string;
  /** In what was tested, and how. */
  differences: string[];
  sections: { title: string; changes: Change[] }[];
}

export function compare(before: Results, after: Results): Comparison {
  const changes = (["scenarios", "invariants"] as const).flatMap((key) => {
    const [olds, news] = [before, after].map((report) => new Map<string, Item>(report[key].map((i) => [i.id, i])));
    const ids = new Set([...after[key], ...before[key]].map(({ id }) => id));
    return [...ids].flatMap((id) => changeOf(olds?.get(id), news?.get(id), after) ?? []);
  });
  const byKind = groupBy(changes, ({ kind }) => kind);
  const count = (kind: Change["kind"]): number => byKind.get(kind)?.length ?? 0;
  return {
    // Two runs that both ended early differ in nothing, which must not pass for no regression.
    regressed:
      after.error !== undefined || changes.some(({ kind, gates }) => kind === "stopped" || (kind === "broke" && gates)),
    summary: `${count("broke")} broke, ${count("fixed")} fixed, ${count("stopped")} stopped running`,
    differences: differencesOf(before, after),
    sections: Object.entries(SECTIONS).flatMap(([kind, title]) => {
      const own = byKind.get(kind)?.toSorted((a, b) => Number(b.gates) - Number(a.gates));
      return own ? { title, changes: own } : [];
    }),
  };
}

/** Its last line is the counts. */
export function formatComparison({ summary, differences, sections }: Comparison): string {
  const blocks = sections.map(({ title, changes }) => [title, ...changes.map(({ id, text }) => `  ${id}: ${text}`)]);
  const text = [...blocks, differences, [summary]].flatMap((block) => (block.length > 0 ? block.join("\n") : []));
  return defused(printable(text.join("\n\n")));
}

function outcomeOf(item?: Item): "passed" | "failed" | "none" {
  if (item?.status === "failed" || item?.status === "known-failure") return "failed";
  return item?.status === "passed" ? "passed" : "none";
}

function changeOf(old: Item | undefined, now: Item | undefined, report: Results): Change | undefined {
  const [item, was, is] = [now ?? old, outcomeOf(old), outcomeOf(now)];
  if (!item) return undefined;
  const change = (kind: Change["kind"], text: string): Change => {
    return { kind, id: item.id, text: cut(firstLine(text), 300), gates: gates(report, item) };
  };
  if (is === "none") return was === "none" ? undefined : change("stopped", whyNotRun(now));
  if (is === "passed") return was === "passed" ? undefined : change(was === "failed" ? "fixed" : "started", item.title);

  const notes = [item.basis, was === "none" && "did not run before", !gates(report, item) && "does not gate"];
  const label = notes.some(Boolean) ? `(${notes.filter(Boolean).join("; ")}) ` : "";
  const text = label + firstLine(explain(report, item));
  if (was !== "failed") return change("broke", text);
  return old && hasNewCause(old, item) ? change("changed", text) : undefined;
}

function whyNotRun(item?: Item): string {
  if (!item) return "It is not in the new run.";
  if ("attempts" in item) return `${item.status}: ${item.reason ?? "no reason given"}`;
  return item.unread?.length ? whyUnchecked(item.unread) : "No scenario that ran could check it.";
}

function hasNewCause(old: Item, now: Item): boolean {
  const [before = [], after = []] = [old, now].map((item) =>
    "attempts" in item ? item.attempts.filter(({ status }) => status === "failed") : item.violations,
  );
  // Signatures of two versions cannot be compared.
  if (before.some(({ wording }) => !wording) !== after.some(({ wording }) => !wording)) return false;
  return after.some(({ signature }) => !before.some((failure) => failure.signature === signature));
}

function differencesOf(before: Results, after: Results): string[] {
  const [old, now] = [new Map(factsOf(before)), new Map(factsOf(after))];
  const facts = [...new Set([...old.keys(), ...now.keys()])]
    .filter((label) => old.get(label) !== now.get(label))
    .map((label) => `${label}: ${old.get(label) ?? "none"} → ${now.get(label) ?? "none"}`);
  const onlyIn = ({ features }: Results, other: Results): string =>
    features?.present.filter((feature) => other.features?.present.includes(feature) === false).join(", ") ?? "";
  const rest = {
    "Features lost": onlyIn(before, after),
    "Features gained": onlyIn(after, before),
    "The old run did not finish": firstLine(before.error ?? ""),
    "The new run did not finish": firstLine(after.error ?? ""),
  };
  return [...facts, ...Object.entries(rest).flatMap(([label, value]) => (value ? `${label}: ${value}` : []))];
}
