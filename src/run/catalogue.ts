import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { partition } from "es-toolkit";
import { inProfile, type Profile } from "../contract/requirement.ts";
import { type RuntimeName, USUAL_RUNTIME } from "../contract/runtimes.ts";
import { defaultCacheDir } from "../environments/tools/index.ts";
import type { Env } from "../process/group.ts";
import type { Definition } from "../scenario/engine/definition.ts";
import type { Feature } from "../subjects/features.ts";
import { UsageError } from "../util/errors.ts";
import { writeAtomically } from "../util/files.ts";
import { packagePath } from "../util/package-root.ts";
import { isPattern, itemsOf, matches } from "../util/patterns.ts";
import type { Level, ScenarioInfo } from "../verdict/results.ts";

export interface Listed extends Definition {
  file: string;
}

const digest = (parts: (string | Buffer)[]): string =>
  parts.reduce((hash, part) => hash.update(part).update("\0"), createHash("sha256")).digest("hex");

async function sourceFiles(): Promise<string[]> {
  return (await readdir(packagePath("suites"), { recursive: true }))
    .map((file) => packagePath("suites", file))
    .filter((file) => /\/[^./][^/]*\.\w+$/.test(file))
    .sort();
}

/** Of every file in `suites/`, and the library that they import. It is the same wherever the package lies. */
export async function catalogueDigest(): Promise<string> {
  // The library's chunks are named after their content, so its entry changes with any of them.
  const inputs = [...(await sourceFiles()), packagePath("dist", "harness", "index.js")];
  const names = inputs.map((file) => relative(packagePath(), file));
  return digest([...names, ...(await Promise.all(inputs.map((file) => readFile(file))))]);
}

/** The scenarios in `suites/`. Vitest takes seconds to load them all, so its answer is kept while their digest holds. */
export async function readCatalogue(env: Env = {}): Promise<Listed[]> {
  const key = await catalogueDigest();
  const cache = join(defaultCacheDir(env), "catalogues", `${digest([packagePath()]).slice(0, 16)}.json`);
  const kept = await readFile(cache, "utf8")
    .then(JSON.parse)
    .catch(() => undefined);
  if (kept?.key === key) return kept.catalogue;

  const { collectSuites } = await import("./vitest.ts");
  const catalogue = await collectSuites((await sourceFiles()).filter((file) => file.endsWith(".test.ts")));
  for (const id of catalogue.flatMap((entry) => [entry.id, ...entry.replaces])) {
    const [first, second] = catalogue.filter((entry) => answersTo(entry, id));
    if (first && second) throw new Error(`two scenarios have the id ${id}, in ${first.file} and ${second.file}`);
  }
  // Without it, the next command is only slower.
  await writeAtomically({ [cache]: JSON.stringify({ key, catalogue }) }).catch(() => {});
  return catalogue;
}

const BEYOND_THE_REFERENCE: Feature[] = ["cli:engine", "cli:pipeline-files", "cli:prompts"];

/** Those that the reference pair can run, which builds only Node. */
export async function referenceCatalogue(env: Env = {}): Promise<Listed[]> {
  return (await readCatalogue(env)).filter(
    ({ runtimes, needs }) =>
      runtimes.includes(USUAL_RUNTIME) && !needs.some((need) => BEYOND_THE_REFERENCE.includes(need)),
  );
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
  runtime?: RuntimeName | undefined;
}

/** The scenarios of the named suites together with those named by id or pattern, and all when none is named. */
export function select<T extends Definition>(catalogue: T[], selection: Selection): T[] {
  const { suite = [], level, profile = "all" } = selection;
  const [patterns, ids] = partition(itemsOf(selection.scenario ?? []), isPattern);
  const scenario = ids.map((id) => currentId(catalogue, id));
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
  const unmatched = patterns.find((pattern) => !catalogue.some(({ id }) => matches(pattern, id)));
  if (unmatched !== undefined)
    throw new UsageError(`no scenario matches "${unmatched}". \`func-conformance list\` shows them`);
  const outside = catalogue.find(({ id, basis }) => scenario.includes(id) && !inProfile(profile, basis));
  if (outside) {
    throw new UsageError(
      `the scenario "${outside.id}" is ${outside.basis}, which --profile ${profile} leaves out. Use --profile all`,
    );
  }

  const all = suite.length === 0 && scenario.length === 0 && patterns.length === 0;
  const isNamed = (id: string): boolean => scenario.includes(id) || patterns.some((pattern) => matches(pattern, id));
  const named = catalogue.filter((entry) => all || suite.includes(entry.suite) || isNamed(entry.id));
  const inside = named.filter(({ basis }) => inProfile(profile, basis));
  if (inside.length === 0)
    throw new UsageError(`the selection matches no scenario: --profile ${profile} leaves out all of those named`);
  const selected = inside.filter((entry) => level !== "must" || entry.level === "must");
  if (selected.length === 0) throw new UsageError("the selection matches no scenario: none of those named is a must");
  return selection.runtime ? thoseFor(selection.runtime, selected, scenario) : selected;
}

function thoseFor<T extends Definition>(runtime: RuntimeName, selected: T[], ids: string[]): T[] {
  const unfit = selected.find(({ id, runtimes }) => ids.includes(id) && !runtimes.includes(runtime));
  if (unfit) {
    const own = unfit.runtimes.join(" and ");
    throw new UsageError(`--runtime ${runtime}: the scenario "${unfit.id}" has only ${own} functions`);
  }
  // A scenario's repetition for this runtime would now do the same as the scenario itself.
  const fit = selected.filter(
    ({ id, runtimes, repeats }) => runtimes.includes(runtime) && (!repeats || ids.includes(id)),
  );
  if (fit.length > 0) return fit;
  throw new UsageError(`the selection matches no scenario: none of those named builds a ${runtime} function`);
}
