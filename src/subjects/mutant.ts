import { readdir, readFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Plugin } from "esbuild";
import * as z from "zod";
import { messageOf, UsageError } from "../util/errors.ts";
import { readSettings } from "../util/input-file.ts";
import { packagePath } from "../util/package-root.ts";
import { bundleReference } from "./reference.ts";

const schema = z.strictObject({
  defect: z.string().min(1),
  killedBy: z.array(z.string()).default([]),
  edits: z
    .array(z.strictObject({ file: z.string().startsWith("src/"), find: z.string().min(1), replace: z.string() }))
    .min(1),
});

/** One defect, as edits to the reference pair's source, and the scenarios or invariants that must catch it. */
export type Mutant = z.infer<typeof schema> & { name: string };

export async function mutantNames(): Promise<string[]> {
  const files = await readdir(packagePath("fixtures", "mutants"));
  return files.flatMap((file) => (file.endsWith(".yaml") ? [file.slice(0, -".yaml".length)] : [])).sort();
}

const isFile = (mutant: string): boolean => /\/|\.ya?ml$/.test(mutant);

/** A shipped mutant's name or a file's absolute path, once its edits are known to apply. */
export async function checkMutant(mutant: string): Promise<string> {
  await mutatedSources(await readMutant(mutant));
  return isFile(mutant) ? resolve(mutant) : mutant;
}

/** Takes the name of a shipped one, or the path of a file. */
export async function readMutant(name: string): Promise<Mutant> {
  if (isFile(name)) return { name, ...(await readSettings(name, schema)) };
  const names = await mutantNames();
  if (!names.includes(name)) throw new UsageError(`there is no mutant "${name}". There are: ${names.join(", ")}`);
  return readKnown(name);
}

export async function readMutants(): Promise<Mutant[]> {
  return Promise.all((await mutantNames()).map(readKnown));
}

async function readKnown(name: string): Promise<Mutant> {
  return { name, ...(await readSettings(packagePath("fixtures", "mutants", `${name}.yaml`), schema)) };
}

/** The edited text of each file, by its full path. */
export async function mutatedSources({ name, edits }: Mutant): Promise<Map<string, string>> {
  const sources = new Map<string, string>();
  for (const { file, find, replace } of edits) {
    const path = packagePath(file);
    const source =
      sources.get(path) ??
      (await readFile(path, "utf8").catch((error) => {
        throw new Error(`mutant ${name} no longer applies: ${messageOf(error)}`);
      }));
    // Any white space matches any other, so that reformatting the source does not break a mutant.
    const words = find
      .trim()
      .split(/\s+/)
      .map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
    const pattern = new RegExp(words.join("\\s+"), "g");
    const count = source.match(pattern)?.length ?? 0;
    if (count !== 1)
      throw new Error(
        `mutant ${name} no longer applies: it must match ${file} once, and matches ${count} times: ${find.trim()}`,
      );
    sources.set(
      path,
      source.replace(pattern, () => replace.trim()),
    );
  }
  return sources;
}

export async function bundleMutant(mutant: Mutant, outDir: string): Promise<void> {
  const sources = await mutatedSources(mutant);
  const unused = new Set(sources.keys());
  const plugin: Plugin = {
    name: "mutant",
    setup: (build) =>
      build.onLoad({ filter: /\.ts$/ }, ({ path }) => {
        unused.delete(path);
        const contents = sources.get(path);
        return contents === undefined ? undefined : { contents, loader: "ts" };
      }),
  };
  try {
    await bundleReference(outDir, [plugin]);
  } catch (error) {
    throw new Error(`mutant ${mutant.name} does not build: ${messageOf(error)}`);
  } finally {
    // Its process would hold hundreds of megabytes for as long as the environment is kept.
    await (await import("esbuild")).stop();
  }
  const [stray] = unused;
  if (stray) throw new Error(`mutant ${mutant.name} no longer applies: the reference pair does not use ${stray}`);
}
