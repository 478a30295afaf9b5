import { cut, defused, printable, styled } from "../../util/text.ts";
import type { Upgrade, UpgradeDefect } from "../../verdict/upgrade-schema.ts";
import {
  clusterSentence,
  detailsOf,
  namesOf,
  ownerOf,
  rollbackWord,
  sectionsOf,
  verdictWord,
  waysOf,
} from "./wording.ts";

const COLOURS = { safe: "green", unsafe: "red", error: "yellow" } as const;
const LONGEST_LINE = 300;

/** The answer first, then the orders, and then the defects. */
export function formatUpgrade(upgrade: Upgrade, colour: boolean): string {
  const { verdict, summary, error, cluster, notTried } = upgrade;
  const line = (text: string): string => cut(printable(text).replaceAll("\n", " "), LONGEST_LINE);
  const row = (label: string, text: string, margin = "  "): string => `${margin}${label.padEnd(15)} ${line(text)}`;
  const entry = (defect: UpgradeDefect, isDetailed: boolean): string[] => {
    const { harm, title, workaround, link } = defect;
    const rows = [...detailsOf(defect, upgrade), ["Workaround", workaround], ["Issue", link]];
    return [
      row(harm, `${title} (${ownerOf(defect)})`),
      ...rows.flatMap(([label = "", text]) => (isDetailed && text ? row("", `${label}: ${text}`) : [])),
    ];
  };
  const ways = waysOf(upgrade).map(({ label, verdict }) => row(`${label}:`, verdictWord(verdict)));
  const blocks = [
    [styled(COLOURS[verdict], summary, colour), ...(error ? [printable(error)] : [])],
    ways.length > 0 ? [...ways, row("Rollback:", rollbackWord(upgrade))] : [],
    ...sectionsOf(upgrade).map(({ title, defects, isDetailed }) => [
      styled("bold", title, colour),
      ...defects.flatMap((defect) => entry(defect, isDetailed)),
    ]),
    cluster
      ? [
          line(`Your cluster "${cluster.context}" ${clusterSentence(cluster)}`),
          ...cluster.dropped.map(({ field, functions }) => `  ${line(`${field}: ${namesOf(functions)}`)}`),
        ]
      : [],
    notTried.length > 0 ? [styled("bold", "Not tried", colour), ...notTried.map((text) => `  ${line(text)}`)] : [],
  ];
  return defused(
    blocks
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.join("\n"))
      .join("\n\n"),
  );
}
