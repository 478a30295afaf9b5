import { join } from "node:path";
import { writeAtomically } from "../../util/files.ts";
import type { Upgrade } from "../../verdict/upgrade-schema.ts";
import { renderHtml } from "./html.ts";
import { renderMarkdown } from "./markdown.ts";

/** Writes upgrade.html, upgrade.md and upgrade.json. The trial's report is already below `dir`. */
export async function writeUpgrade(upgrade: Upgrade, dir: string): Promise<void> {
  await writeAtomically({
    [join(dir, "upgrade.html")]: await renderHtml(upgrade),
    [join(dir, "upgrade.md")]: renderMarkdown(upgrade),
    [join(dir, "upgrade.json")]: `${JSON.stringify(upgrade, null, 2)}\n`,
  });
}
