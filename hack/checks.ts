import { readFile, writeFile } from "node:fs/promises";
import { argv } from "zx";
import { MAIN_CHECK } from "../src/contract/requirement.ts";
import { readResults } from "../src/report/store.ts";
import { readCatalogue } from "../src/run/catalogue.ts";
import { KNOWN_CHECKS_FILE, type KnownChecks } from "../src/scenario/engine/known-checks.ts";

// Writes fixtures/checks.json from the scenarios that passed in a report. With --check it only says whether it is current.

const { scenarios } = await readResults(String(argv.report ?? "results"));
const before = await readFile(KNOWN_CHECKS_FILE, "utf8");
const known: KnownChecks = JSON.parse(before);
for (const { id, checks } of scenarios.filter(({ status }) => status === "passed")) {
  // Checks that run side by side end in any order.
  const named = checks.filter(({ name }) => name !== MAIN_CHECK).toSorted((a, b) => (a.name < b.name ? -1 : 1));
  known[id] = Object.fromEntries(named.map(({ name, harm = "wrong-result" }) => [name, harm]));
}
const ids = (await readCatalogue(process.env)).map(({ id }) => id).sort();
const current = ids.flatMap((id) => (Object.keys(known[id] ?? {}).length > 0 ? [[id, known[id]]] : []));
const text = `${JSON.stringify(Object.fromEntries(current), null, 2)}\n`;

if (!argv.check) await writeFile(KNOWN_CHECKS_FILE, text);
else if (text !== before) {
  console.error(
    "fixtures/checks.json is stale. Run `make checks`. Baselines refer to a check by its name, so keep those.",
  );
  process.exitCode = 1;
}
