import { join } from "node:path";
import { writeAtomically } from "../../util/files.ts";
import type { Exploration } from "./exploration.ts";
import { renderHtml } from "./html.ts";
import { renderMarkdown } from "./markdown.ts";

/** Writes explore.html, explore.md and explore.json. */
export async function writeExploration(exploration: Exploration, dir: string): Promise<void> {
  const { seed, facts: _facts, ...rest } = exploration;
  await writeAtomically({
    [join(dir, "explore.html")]: await renderHtml(exploration),
    [join(dir, "explore.md")]: renderMarkdown(exploration),
    [join(dir, "explore.json")]: `${JSON.stringify({ schemaVersion: 1, seed, ...rest }, null, 2)}\n`,
  });
}
