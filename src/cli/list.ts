import type { Env } from "../process/group.ts";
import { readCatalogue, type Selection, select } from "../run/catalogue.ts";
import { infoOf } from "../verdict/results.ts";

export async function list(options: Selection & { json?: boolean }, env: Env): Promise<number> {
  const scenarios = select(await readCatalogue(env), options).map(infoOf);
  if (options.json) {
    console.log(JSON.stringify(scenarios, null, 2));
    return 0;
  }
  const width = Math.max(...scenarios.map(({ id }) => id.length));
  for (const suite of new Set(scenarios.map((scenario) => scenario.suite))) {
    console.log(suite);
    for (const { id, level, basis, title } of scenarios.filter((scenario) => scenario.suite === suite)) {
      console.log(`  ${id.padEnd(width)}  ${level.padEnd(6)}  ${basis.padEnd(10)}  ${title}`);
    }
  }
  return 0;
}
