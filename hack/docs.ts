import { readFile, writeFile } from "node:fs/promises";
import { argv } from "zx";
import { parseKiller } from "../src/harness/mutants/matrix.ts";
import { readCatalogue } from "../src/harness/runner/catalogue.ts";
import { mutantNames, readMutant } from "../src/harness/subjects/mutant.ts";
import { packagePath } from "../src/process/package-root.ts";

// Writes docs/scenarios.md from the suites. With --check it only says whether the page is current.

const catalogue = await readCatalogue(process.env);
const mutants = await Promise.all((await mutantNames()).map(readMutant));
const code = (names: string[]): string => names.map((name) => `\`${name}\``).join(", ");
const caughtBy = (id: string): string[] =>
  mutants.filter(({ killedBy }) => killedBy.some((killer) => parseKiller(killer).id === id)).map(({ name }) => name);

const sections = [...new Set(catalogue.map(({ suite }) => suite))].map((suite) => {
  const rows = catalogue
    .filter((scenario) => scenario.suite === suite)
    .map(({ id, level, title, needs }) => [
      code([id]),
      level,
      title.replace(/[|<*_]/g, "\\$&"),
      code(needs),
      code(caughtBy(id)),
    ]);
  const table = [["Id", "Level", "Requirement", "Needs", "Catches"], Array(5).fill("---"), ...rows];
  return `## ${suite}\n\n${table.map((row) => `| ${row.join(" | ")} |`).join("\n")}\n`;
});
const page = `# Scenarios

\`make docs\` writes this page from the suites. There are ${catalogue.length} scenarios and ${mutants.length} mutants.

A requirement is a \`must\` where upstream documents it or where data or credentials are at stake. Without one of the
[features](subjects.md#features) that it needs, a scenario is skipped. It catches the [mutants](mutants.md) in the last column.

${sections.join("\n")}`;

const file = packagePath("docs", "scenarios.md");
if (!argv.check) await writeFile(file, page);
else if (page !== (await readFile(file, "utf8"))) {
  console.error("docs/scenarios.md is stale. Run `make docs`.");
  process.exitCode = 1;
}
