import { readFile, writeFile } from "node:fs/promises";
import { argv } from "zx";
import { type Harm, MAIN_CHECK } from "../src/contract/requirement.ts";
import { parseKiller } from "../src/mutants/scores.ts";
import { readCatalogue } from "../src/run/catalogue.ts";
import { readMutants } from "../src/subjects/mutant.ts";
import { packagePath } from "../src/util/package-root.ts";
import { parityGaps, parityPage, readUpstreamSuites } from "./parity.ts";
import { readSurfaces, surfaceGaps, surfacePage } from "./surface.ts";
import { defectProblems, readRuns, upstreamFiles } from "./upstream.ts";

// Writes docs/scenarios.md, docs/surface.md and docs/parity.md from the suites, and what upstream.ts makes from fixtures/defects.
// With --check it only says whether they are current.

const catalogue = await readCatalogue(process.env);
const mutants = await readMutants();
const checks: Record<string, Record<string, Harm>> = JSON.parse(
  await readFile(packagePath("fixtures", "checks.json"), "utf8"),
);
const code = (names: string[]): string => names.map((name) => `\`${name}\``).join(", ");
const caughtBy = (id: string): string[] =>
  mutants.filter(({ killedBy }) => killedBy.some((killer) => parseKiller(killer).id === id)).map(({ name }) => name);

const plain = (text: string): string => text.replace(/[<*_[]/g, "\\$&");

const sections = [...new Set(catalogue.map(({ suite }) => suite))].map((suite) => {
  const items = catalogue
    .filter((scenario) => scenario.suite === suite)
    .map(({ id, level, title, basis, source, judges, needs, harm, replaces, repeats }) => {
      if (repeats) return `- **${code([id])}**: the same as ${code([repeats])}, with that runtime.\n`;
      const lists = { Judges: judges, Needs: needs, Catches: caughtBy(id), Replaces: replaces };
      const facts = Object.entries(lists).flatMap(([label, names]) =>
        names.length > 0 ? `${label} ${code(names)}.` : [],
      );
      const named = Object.entries(checks[id] ?? {})
        .filter(([name]) => name !== MAIN_CHECK)
        .map(([name, own]) => `${plain(name)}${own === harm ? "" : ` (${own})`}`);
      const checkLine = named.length > 0 ? `  - Checks: ${named.join("; ")}.\n` : "";
      return `- **${code([id])}** (${level}, ${harm}): ${plain(title)}\n  - ${code([basis])}: ${plain(source)}\n  - ${facts.join(" ")}\n${checkLine}`;
    });
  return `## ${suite}\n\n${items.join("")}`;
});
const page = `# Scenarios

\`make docs\` writes this page from the suites. There are ${catalogue.length} scenarios and ${mutants.length} mutants.

Each has its [basis](writing-scenarios.md#the-basis) and source, which are model-labelled. Without one of the
[features](subjects.md#features) that it needs, it is skipped. The [mutants](mutants.md) that it catches show that it can fail.
Beside its level stands the harm that a failure does, which holds for its named checks unless they give their own. The id of a
scenario that it replaces still selects it.

${sections.join("\n")}`;

const surfaces = await readSurfaces();
const upstreamSuites = await readUpstreamSuites();
const runs = await readRuns();
const ids = catalogue.map(({ id }) => id);
const problems = [
  ...surfaceGaps(surfaces, catalogue),
  ...parityGaps(upstreamSuites, catalogue),
  ...defectProblems(runs, ids),
];
const files = {
  "docs/scenarios.md": page,
  "docs/surface.md": surfacePage(surfaces, catalogue),
  "docs/parity.md": parityPage(upstreamSuites, catalogue),
  ...(await upstreamFiles(runs)),
};
for (const [name, text] of Object.entries(files)) {
  const file = packagePath(name);
  if (!argv.check) await writeFile(file, text);
  else if (text !== (await readFile(file, "utf8"))) problems.push(`${name} is stale. Run \`make docs\`.`);
}
for (const problem of problems) console.error(problem);
if (problems.length > 0) process.exitCode = 1;
