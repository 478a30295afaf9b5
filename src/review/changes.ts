// Words the differences between records: one line for one change, however many scenarios show it.

import { groupBy, isSubset, partition, sortBy, uniq, uniqBy } from "es-toolkit";
import { stringify } from "yaml";
import { areas, type Example, type Finding, type Words } from "../report/review/review.ts";
import { cut, plural } from "../util/text.ts";
import { changeOf, type FactDifference } from "./fact-differences.ts";
import type { Fact } from "./facts/fact.ts";
import { formatPath } from "./facts/fields.ts";

const MOST_EXAMPLES = 4;
const MOST_FOLLOWING = 3;
const LONGEST = { inLine: 90, example: 4000 };

type Group = [FactDifference, ...FactDifference[]];

/** In the scenarios that are `upset`, a check ends otherwise. */
export function changesIn(differences: FactDifference[], upset: string[]): Finding[] {
  const groups = Object.values(groupBy(differences, changeOf)) as Group[];
  // A message that is reworded is one line that went and one that came.
  const passages = groupBy(
    groups.filter(([{ fact }]) => fact.kind === "line"),
    (group) => JSON.stringify([group[0].fact.topic, scenariosOf(group)]),
  );
  const neighbours = groupBy(
    groups.filter(([{ fact }]) => fact.kind !== "line"),
    (group) => JSON.stringify([group[0].fact.topic, group[0].fact.path.slice(0, -1), scenariosOf(group)]),
  );
  const findings = [
    ...Object.values(neighbours).flatMap(fieldFindings),
    ...Object.values(passages).map((passage) => linesFinding(passage.flat() as Group)),
  ];
  const sorted = sortBy(findings, [({ area }) => areas.indexOf(area), ({ scenarios }) => -scenarios.length]);
  const [following, own] = partition(sorted, ({ area, scenarios }) => area !== "stored" && isSubset(upset, scenarios));
  return following.length > MOST_FOLLOWING ? [...own, folded(following)] : sorted;
}

/** A step that now fails, or now works, changes dozens of requests and lines that say nothing more. */
function folded(findings: Finding[]): Finding {
  return {
    area: "actions",
    words: [`${findings.length} differences in requests and output go with the checks that end otherwise`],
    scenarios: uniq(findings.flatMap(({ scenarios }) => scenarios)),
    examples: findings.flatMap(({ examples }) => examples.slice(0, 1)),
  };
}

const scenariosOf = (group: FactDifference[]): string[] => uniq(group.map(({ scenario }) => scenario));
const brief = (text: string): { code: string } => {
  const line = text.replaceAll("\n", " ");
  return { code: line.length > LONGEST.inLine ? `${line.slice(0, LONGEST.inLine)}…` : line };
};

/** One field that went and one that came beside it, in the same scenarios, are one that has another name. */
function fieldFindings(groups: Group[]): Finding[] {
  const [gone, come] = [groups.find(([{ after }]) => !after), groups.find(([{ before }]) => !before)];
  if (groups.length !== 2 || !gone || !come) return groups.map(fieldFinding);
  const [was, is] = [fieldFinding(gone), fieldFinding(come)];
  const words = [`${come[0].fact.topic}: `, ...subjectOf(come), " replaces ", ...subjectOf(gone)];
  return [{ ...is, words, examples: [...was.examples, ...is.examples] }];
}

function fieldFinding(group: Group): Finding {
  const [{ fact }] = group;
  const examples = group.map(({ scenario, fact: own, before, after }): Example => {
    const where = [own.topic, own.instance, pathOf(own)].filter(Boolean).join(" ");
    return { scenario, where, before: before && shown(before), after: after && shown(after) };
  });
  return {
    area: fact.area,
    words: [`${fact.topic}: `, ...subjectOf(group), ...predicateOf(group)],
    scenarios: scenariosOf(group),
    examples: uniqBy(examples, ({ before, after }) => JSON.stringify([before, after])).slice(0, MOST_EXAMPLES),
  };
}

function pathOf({ path, isOfFile, kind }: Fact): string {
  if (kind === "count") return path.join("");
  if (!isOfFile) return formatPath(path);
  return kind === "part" ? path.join("") : `${path.at(-1)} of ${path.slice(0, -1).join("")}`;
}

function shown({ kind, value, content }: Fact): string {
  return cut(kind === "part" ? stringify(content).trimEnd() : value, LONGEST.example);
}

function subjectOf(group: Group): Words {
  const [{ fact }] = group;
  if (fact.path.length === 0) return fact.instance ? [brief(fact.instance)] : ["it"];
  const [first = "", ...others] = uniq(group.map((each) => pathOf(each.fact)));
  const more = others.length > 0 ? [` (and ${others.length} more)`] : [];
  return [...(fact.kind === "count" ? ["the number of "] : []), { code: first }, ...more];
}

function predicateOf([{ fact, before, after }]: Group): Words {
  // An object that a subject no longer writes to may well still be there.
  if (fact.path.length === 0 && fact.area === "stored") return [after ? " is now written" : " is no longer written"];
  const isWhole = fact.path.length === 0 || (fact.isOfFile && fact.kind === "part");
  if (!after) return [isWhole ? " is gone" : " is no longer set"];
  if (!before)
    return isWhole ? [" is new"] : fact.kind === "part" ? [" is now set"] : [" is now set to ", brief(after.value)];
  const [was, is] = apart(before.value, after.value);
  return [" is now ", brief(is), ", and was ", brief(was)];
}

/** Of two long texts, the parts from shortly before where they differ. */
function apart(one: string, other: string): [string, string] {
  if (Math.max(one.length, other.length) <= LONGEST.inLine) return [one, other];
  const same = one.split("").findIndex((char, index) => char !== other[index]);
  const from = Math.max(0, (same < 0 ? one.length : same) - 20);
  return from === 0 ? [one, other] : [`…${one.slice(from)}`, `…${other.slice(from)}`];
}

function linesFinding(group: Group): Finding {
  const [{ fact, scenario }] = group;
  const linesOf = (side: "before" | "after"): string[] => uniq(group.flatMap((each) => each[side]?.value ?? []));
  const [gone, come] = [linesOf("before"), linesOf("after")];
  const [was, is] = gone[0] !== undefined && come[0] !== undefined ? apart(gone[0], come[0]) : [gone[0], come[0]];
  const more = (lines: string[]): string => (lines.length > 1 ? ` (and ${plural(lines.length - 1, "more line")})` : "");
  const words: Words = [
    ...(is === undefined ? [] : ["now ", brief(is), more(come), was === undefined ? "" : ", and "]),
    ...(was === undefined ? [] : ["no longer ", brief(was), more(gone)]),
  ];
  const text = (lines: string[]): string | undefined => cut(lines.join("\n"), LONGEST.example) || undefined;
  return {
    area: fact.area,
    words: [`${fact.topic}: `, ...words],
    scenarios: scenariosOf(group),
    examples: [
      { scenario, where: [fact.topic, fact.instance].filter(Boolean).join(" "), before: text(gone), after: text(come) },
    ],
  };
}
