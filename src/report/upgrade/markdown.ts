import type { Upgrade, UpgradeDefect } from "../../verdict/upgrade-schema.ts";
import { code, escaped, fenced } from "../markdown.ts";
import {
  clusterSentence,
  detailsOf,
  namesOf,
  ownerOf,
  pairRows,
  QUESTION,
  rollbackWord,
  sectionsOf,
  verdictWord,
  waysOf,
} from "./wording.ts";

const SIGNS = { safe: "✅", unsafe: "❌", error: "⚠️" };
const LONGEST = 1000;

export function renderMarkdown(upgrade: Upgrade): string {
  const { verdict, summary, error, cluster, notTried } = upgrade;
  const list = (items: string[]): string => items.map((item) => `- ${item}`).join("\n");
  const entry = (defect: UpgradeDefect, isDetailed: boolean): string => {
    const { harm, title, workaround, link } = defect;
    const rows = [
      ...detailsOf(defect, upgrade).map(([label, text]) => `${label}: ${code(text, LONGEST)}`),
      ...(workaround ? [`Workaround: ${workaround}`] : []),
      ...(link ? [`Issue: ${link}`] : []),
    ];
    return [`**${harm}**, ${ownerOf(defect)}: ${escaped(title)}`, ...(isDetailed ? rows : [])].join("\n  - ");
  };
  const ways = waysOf(upgrade).map(({ label, verdict }) => `${label}: ${verdictWord(verdict)}`);
  const blocks = [
    `## ${QUESTION}`,
    `${SIGNS[verdict]} **${summary}**`,
    error && fenced(error, 4 * LONGEST),
    ways.length > 0 && list([...ways, `Rollback: ${rollbackWord(upgrade)}`]),
    ...sectionsOf(upgrade).flatMap(({ title, defects, isDetailed }) => [
      `### ${title}`,
      list(defects.map((defect) => entry(defect, isDetailed))),
    ]),
    cluster && `### Your cluster\n\n${code(cluster.context)} ${clusterSentence(cluster)}`,
    cluster &&
      list(cluster.dropped.map(({ field, functions }) => `${code(field)}: ${code(namesOf(functions), LONGEST)}`)),
    notTried.length > 0 && `### Not tried\n\n${list(notTried.map((text) => code(text, LONGEST)))}`,
    "### The two pairs",
    list(pairRows(upgrade).map(([label, from, to]) => `${label}: from ${code(from)} to ${code(to)}`)),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
