import { existsSync } from "node:fs";
import { lstat, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { UsageError } from "../../util/errors.ts";
import type { FuncYaml } from "../func-yaml/index.ts";
import type { Context } from "./context.ts";
import type { Flags } from "./flags.ts";
import { checkFunctionName } from "./names.ts";

/** A function's directory on this machine. */
export interface LocalFunction {
  dir: string;
  config: FuncYaml;
}

export function functionDir(flags: Flags, { cwd }: Context): string {
  return resolve(cwd, flags.text("path") ?? ".");
}

export function hasFunction(dir: string): boolean {
  return existsSync(join(dir, "func.yaml"));
}

export async function findLocalFunction(dir: string): Promise<LocalFunction | undefined> {
  return hasFunction(dir) ? loadLocalFunction(dir) : undefined;
}

export async function loadLocalFunction(dir: string): Promise<LocalFunction> {
  if (!hasFunction(dir)) {
    throw new UsageError(
      `no function found in ${dir}: it has no func.yaml; run create, or name a directory with --path`,
    );
  }
  // Its libraries double the time of a command that names its function, which operators run in every pass.
  const { loadFuncYaml } = await import("../func-yaml/index.ts");
  const config = await loadFuncYaml(dir);
  checkFunctionName(config.name);
  return { dir, config };
}

/** Makes `.func`, which holds what is not to be committed. It ignores itself, so .gitignore need not be touched. */
export async function stateDir(dir: string): Promise<string> {
  const state = join(dir, ".func");
  await refuseLink(state);
  await mkdir(state, { recursive: true });
  await replaceFile(join(state, ".gitignore"), "*\n");
  return state;
}

/** A repository can commit a link in place of func's own files, to have it read, write or delete elsewhere. */
export async function refuseLink(path: string): Promise<void> {
  const found = await lstat(path).catch(() => undefined);
  if (found?.isSymbolicLink())
    throw new UsageError(`${path} is a symbolic link, which func does not follow; remove it`);
}

/** Whether the last deploy from this directory was remote. As upstream, the next one then is too. */
export async function wasRemote(dir: string): Promise<boolean> {
  await refuseLink(join(dir, ".func"));
  return /^remote: *true\s*$/m.test(await readFile(join(dir, ".func", "local.yaml"), "utf8").catch(() => ""));
}

export async function rememberRemote(dir: string, remote: boolean): Promise<void> {
  if (remote !== (await wasRemote(dir)))
    await replaceFile(join(await stateDir(dir), "local.yaml"), `remote: ${remote}\n`);
}

/** The note names the directory's path, so one that was committed holds for no other clone. */
const placeNote = (dir: string, namespace: string): string => `${namespace} ${dir}\n`;

export async function rememberPlace(dir: string, namespace: string): Promise<void> {
  await replaceFile(join(await stateDir(dir), "deployed-to"), placeNote(dir, namespace));
}

/** Whether the last deploy from this very directory went to that namespace. */
export async function wasDeployedTo(dir: string, namespace = ""): Promise<boolean> {
  const note = await readFile(join(dir, ".func", "deployed-to"), "utf8").catch(() => "");
  return note === placeNote(dir, namespace);
}

// In a checkout of someone else's repository, the file may be a link to anywhere.
async function replaceFile(file: string, content: string): Promise<void> {
  await rm(file, { force: true });
  await writeFile(file, content);
}
