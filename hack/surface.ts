import { readdir, readFile } from "node:fs/promises";
import { parse } from "yaml";
import { z } from "zod";
import { packagePath } from "../src/util/package-root.ts";

// Maps what upstream documents to the scenarios that require it.

const surfaceSchema = z.strictObject({
  title: z.string(),
  /** Where the list was read. */
  source: z.string(),
  /** By group and item: why no scenario requires it, or nothing. */
  groups: z.record(z.string(), z.record(z.string(), z.string().min(1).nullable())),
});
export type Surface = z.infer<typeof surfaceSchema>;

export interface Covering {
  id: string;
  covers: string[];
}

export async function readSurfaces(): Promise<Surface[]> {
  const names = (await readdir(packagePath("fixtures", "surface"))).sort();
  const texts = await Promise.all(names.map((name) => readFile(packagePath("fixtures", "surface", name), "utf8")));
  return texts.map((text) => surfaceSchema.parse(parse(text)));
}

const itemsOf = ({ groups }: Surface): [string, string | null][] => Object.values(groups).flatMap(Object.entries);
const requiring = (item: string, scenarios: Covering[]): string[] =>
  scenarios.filter(({ covers }) => covers.includes(item)).map(({ id }) => id);

/** Each item needs a scenario or a reason, and not both. A scenario may name only items that exist. */
export function surfaceGaps(surfaces: Surface[], scenarios: Covering[]): string[] {
  const items = surfaces.flatMap(itemsOf);
  const names = items.map(([item]) => item);
  const ofItems = items.flatMap(([item, reason], index) => {
    const [scenario] = requiring(item, scenarios);
    if (names.indexOf(item) !== index) return `"${item}" is in fixtures/surface twice.`;
    if (!scenario && !reason) return `No scenario covers "${item}", and fixtures/surface gives no reason.`;
    return scenario && reason ? `${scenario} covers "${item}", so its reason in fixtures/surface is outdated.` : [];
  });
  const unknown = scenarios.flatMap(({ id, covers }) =>
    covers.flatMap((item) => (names.includes(item) ? [] : `${id} covers "${item}", which is not in fixtures/surface.`)),
  );
  return [...ofItems, ...unknown];
}

export function surfacePage(surfaces: Surface[], scenarios: Covering[]): string {
  const row = ([item, reason]: [string, string | null]): string => {
    const ids = requiring(item, scenarios).map((id) => `\`${id}\``);
    return `| \`${item}\` | ${ids.join(", ")} | ${reason?.replaceAll("|", "\\|") ?? ""} |\n`;
  };
  const sections = surfaces.map((surface) => {
    const items = itemsOf(surface);
    const required = items.filter(([item]) => requiring(item, scenarios).length > 0);
    const tables = Object.entries(surface.groups).map(
      ([name, group]) =>
        `### ${name}\n\n| Item | Required by | Or why not |\n| --- | --- | --- |\n${Object.entries(group).map(row).join("")}`,
    );
    const summary = `Read from ${surface.source}. Scenarios require ${required.length} of its ${items.length} items.`;
    return [`## ${surface.title}\n`, `${summary}\n`, ...tables].join("\n");
  });
  return `# Upstream's surface

What upstream documents that bears on a cluster, a registry or git, and the [scenarios](scenarios.md) that require it.
\`make docs\` writes this page from the lists in \`fixtures/surface\` and each scenario's \`covers\`, which are model-labelled.
\`make lint\` fails on an item that has neither a scenario nor a reason.

${sections.join("\n")}`;
}
