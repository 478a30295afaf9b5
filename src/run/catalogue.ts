import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { inProfile, type Profile } from "../contract/requirement.ts";
import { defaultCacheDir } from "../environments/tools/index.ts";
import type { Env } from "../process/group.ts";
import type { Definition } from "../scenario/engine/definition.ts";
import { UsageError } from "../util/errors.ts";
import { writeAtomically } from "../util/files.ts";
import { packagePath } from "../util/package-root.ts";
import type { Level, ScenarioInfo } from "../verdict/results.ts";

export interface Listed extends Definition {
  file: string;
}

const digest = (parts: (string | Buffer)[]): string =>
  parts.reduce((hash, part) => hash.update(part).update("\0"), createHash("sha256")).digest("hex");

/**
 * The scenarios in `suites/`. Vitest takes seconds to load them all, so its answer is kept for as long as every file
 * there, and the library that they import, has the same content.
 */
export async function readCatalogue(env: Env = {}): Promise<Listed[]> {
  const sources = (await readdir(packagePath("suites"), { recursive: true }))
    .map((file) => packagePath("suites", file))
    .filter((file) => /\/[^./][^/]*\.\w+$/.test(file))
    .sort();
  // The library's chunks are named after their content, so its entry changes with any of them.
  const inputs = [...sources, packagePath("dist", "harness", "index.js")];
  const key = digest([...inputs, ...(await Promise.all(inputs.map((file) => readFile(file))))]);
  const cache = join(defaultCacheDir(env), "catalogues", `${digest([packagePath()]).slice(0, 16)}.json`);
  const kept = await readFile(cache, "utf8")
    .then(JSON.parse)
    .catch(() => undefined);
  if (kept?.key === key) return kept.catalogue;

  const { collectSuites } = await import("./vitest.ts");
  const catalogue = await collectSuites(sources.filter((file) => file.endsWith(".test.ts")));
  for (const id of catalogue.flatMap((entry) => [entry.id, ...entry.replaces])) {
    const [first, second] = catalogue.filter((entry) => answersTo(entry, id));
    if (first && second) throw new Error(`two scenarios have the id ${id}, in ${first.file} and ${second.file}`);
  }
  // Without it, the next command is only slower.
  await writeAtomically({ [cache]: JSON.stringify({ key, catalogue }) }).catch(() => {});
  return catalogue;
}

export const filesOf = (scenarios: Listed[]): string[] => [...new Set(scenarios.map(({ file }) => file))];

export const answersTo = ({ id, replaces }: ScenarioInfo, wanted: string): boolean =>
  id === wanted || replaces.includes(wanted);

/** The id itself, unless it is retired, and then that of the scenario which holds its checks. */
export function currentId(catalogue: ScenarioInfo[], id: string): string {
  return catalogue.find((entry) => answersTo(entry, id))?.id ?? id;
}

export interface Selection {
  suite?: string[] | undefined;
  scenario?: string[] | undefined;
  level?: Level | undefined;
  profile?: Profile | undefined;
}

/** The scenarios of the named suites together with those named by id, and all when none is named. */
export function select<T extends Definition>(catalogue: T[], selection: Selection): T[] {
  const { suite = [], level, profile = "all" } = selection;
  const scenario = selection.scenario?.map((id) => currentId(catalogue, id)) ?? [];
  const suites = [...new Set(catalogue.map((entry) => entry.suite))];
  const unknownSuite = suite.find((name) => !suites.includes(name));
  if (unknownSuite !== undefined)
    throw new UsageError(`there is no suite "${unknownSuite}". There are: ${suites.join(", ")}`);
  const unknownId = scenario.find((id) => !catalogue.some((entry) => entry.id === id));
  if (unknownId !== undefined) {
    const similar = catalogue.map(({ id }) => id).filter((id) => unknownId !== "" && id.includes(unknownId));
    const hint = similar.length > 0 ? `Did you mean: ${similar.join(", ")}` : "`func-conformance list` shows them";
    throw new UsageError(`there is no scenario "${unknownId}". ${hint}`);
  }
  const outside = catalogue.find(({ id, basis }) => scenario.includes(id) && !inProfile(profile, basis));
  if (outside) {
    throw new UsageError(
      `the scenario "${outside.id}" is ${outside.basis}, which --profile ${profile} leaves out. Use --profile all`,
    );
  }

  const all = suite.length === 0 && scenario.length === 0;
  const named = catalogue.filter((entry) => all || suite.includes(entry.suite) || scenario.includes(entry.id));
  const inside = named.filter(({ basis }) => inProfile(profile, basis));
  if (inside.length === 0)
    throw new UsageError(`the selection matches no scenario: --profile ${profile} leaves out all of those named`);
  const selected = inside.filter((entry) => level !== "must" || entry.level === "must");
  if (selected.length === 0) throw new UsageError("the selection matches no scenario: none of those named is a must");
  return selected;
}
