import { randomUUID } from "node:crypto";
import { chmod, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { join, sep } from "node:path";
import { decodeText } from "../../util/decode.ts";
import { codeOf, messageOf, UsageError } from "../../util/errors.ts";
import { type Edits, editFuncYaml, MAX_BYTES, parseFuncYaml, parseSettings } from "./document.ts";
import { type FuncYaml, type GlobalConfig, globalSchema } from "./schema.ts";

export { type Edits, type Entry, editFuncYaml, parseFuncYaml } from "./document.ts";
export { SECTIONS, SPEC_VERSION } from "./migrate.ts";
export type { FuncYaml, GlobalConfig, Variable, Volume } from "./schema.ts";
export { faultsOf, isLabelValue, isQuantity } from "./validate.ts";

/** The directory holds no func.yaml. */
export class NoFunctionError extends UsageError {
  override name = "NoFunctionError";
}

/**
 * Reads the func.yaml in a directory. For a checkout of someone else's repository, pass its root as `within`: a
 * func.yaml that links to a file outside it is then refused. Errors name no directory, so they can go into a status.
 */
export async function loadFuncYaml(dir: string, within?: string): Promise<FuncYaml> {
  try {
    return parseFuncYaml(await readText(await locate(dir, within)));
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "")) throw new NoFunctionError("there is no func.yaml");
    throw new UsageError(`func.yaml: ${messageOf(error)}`);
  }
}

/** Edits the func.yaml in a directory. A reader sees the old file or the new one, never a part. */
export async function saveFuncYaml(dir: string, edits: Edits): Promise<void> {
  const file = await locate(dir);
  const before = await readText(file);
  const after = editFuncYaml(before, edits);
  if (JSON.stringify(parseFuncYaml(after)) === JSON.stringify(parseFuncYaml(before))) return;
  const temporary = `${file}.${randomUUID()}.tmp`;
  try {
    await writeFile(temporary, after, { mode: 0o600, flush: true });
    await chmod(temporary, (await stat(file)).mode);
    await rename(temporary, file);
  } finally {
    await rm(temporary, { force: true });
  }
}

/** Reads func's global config.yaml. */
export async function loadGlobalConfig(file: string): Promise<GlobalConfig> {
  try {
    const result = globalSchema.safeParse(parseSettings(await readText(file)));
    if (result.success) return result.data;
    throw new Error(result.error.issues.map(({ path, message }) => [...path, message].join(": ")).join("; "));
  } catch (error) {
    throw new UsageError(`cannot read ${file}: ${messageOf(error)}`);
  }
}

async function locate(dir: string, within?: string): Promise<string> {
  const file = await realpath(join(dir, "func.yaml"));
  if (within !== undefined && !file.startsWith((await realpath(within)) + sep)) {
    throw new Error("is a link to a file outside the repository");
  }
  return file;
}

async function readText(file: string): Promise<string> {
  const info = await stat(file);
  if (!info.isFile()) throw new Error("is not a regular file");
  if (info.size > MAX_BYTES) throw new Error(`larger than ${MAX_BYTES / 1024} KiB`);
  return decodeText(await readFile(file));
}
