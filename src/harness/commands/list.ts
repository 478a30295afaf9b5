import { infoOf } from "../results.ts";
import { readCatalogue, type Selection, select } from "../runner/catalogue.ts";

export async function list(options: Selection & { json?: boolean }): Promise<number> {
  const scenarios = select(await readCatalogue(), options).map(infoOf);
  if (options.json) {
    console.log(JSON.stringify(scenarios, null, 2));
    return 0;
  }
  const width = Math.max(...scenarios.map(({ id }) => id.length));
  for (const suite of new Set(scenarios.map((scenario) => scenario.suite))) {
    console.log(suite);
    for (const { id, level, title } of scenarios.filter((scenario) => scenario.suite === suite)) {
      console.log(`  ${id.padEnd(width)}  ${level.padEnd(6)}  ${title}`);
    }
  }
  return 0;
}
