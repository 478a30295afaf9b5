import { mkdtemp, readFile } from "node:fs/promises";
import { join } from "node:path";
import { packagePath } from "../../src/util/package-root.ts";
import { upgradeSchema } from "../../src/verdict/upgrade-schema.ts";
import { bareStartSeconds } from "./bare.ts";
import type { Bench } from "./bench.ts";
import { type Figure, inB, medianOf, unitFigure } from "./figures.ts";
import { asFlags, type Options } from "./options.ts";
import { pairFlags, pairSubjects } from "./pair.ts";
import { timeCommand } from "./run.ts";

const BASE_FLAGS = ["base-cli", "base-func-util", "base-operator", "base-operator-manifest", "base-config"] as const;

export const upgradeFlags = [...pairFlags, "pair-config", ...BASE_FLAGS] as const;

export async function measureUpgrade(bench: Bench, options: Options): Promise<Figure[]> {
  const b = await medianOf(bench.rounds, () => bareStartSeconds(bench));
  const reportDir = await mkdtemp(join(bench.reports, "upgrade-"));
  const time = await timeCommand(bench, ["upgrade", ...subjectsOf(options), "--report-dir", reportDir]);
  const answer = upgradeSchema.parse(JSON.parse(await readFile(join(reportDir, "upgrade.json"), "utf8")));
  if (answer.changes.length < 2 || answer.rollback.verdict === "not-tried")
    throw new Error(`the upgrade did not try both orders and a rollback: ${answer.summary}`);
  const pairs = [answer.from, answer.to].map(({ cli, operator }) => `${cli.version} with ${operator.version}`);
  return [
    unitFigure(b),
    { what: "an upgrade in both orders, and back", ...inB(time, b, pairs.join(" to ")), atMost: 40 },
  ];
}

/** Without a base, from the reference pair to a copy that differs in nothing that matters. */
function subjectsOf(options: Options): string[] {
  const base = asFlags(Object.fromEntries(BASE_FLAGS.map((flag) => [flag, options[flag]])));
  if (base.length > 0) return [...pairSubjects(options), ...base];
  return ["--mutant", packagePath("fixtures", "upgrades", "harmless.yaml")];
}
