// func.yaml records only a deploy that succeeded. One that failed may have left a Service or a build, and is noted here.
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { refuseLink, stateDir } from "./local-function.ts";
import { checkNamespace } from "./names.ts";

/** The namespaces in which a first deploy from this directory began and did not succeed. */
export async function unfinishedIn(dir: string): Promise<string[]> {
  return (await readdir(await notesOf(dir)).catch(() => [])).sort().map(checkNamespace);
}

export async function noteUnfinished(dir: string, namespace: string): Promise<void> {
  await stateDir(dir);
  await forgetUnfinished(dir, namespace);
  await mkdir(await notesOf(dir), { recursive: true });
  await writeFile(join(await notesOf(dir), namespace), "");
}

export async function forgetUnfinished(dir: string, namespace: string): Promise<void> {
  await rm(join(await notesOf(dir), namespace), { force: true });
}

async function notesOf(dir: string): Promise<string> {
  const notes = join(dir, ".func", "unfinished");
  for (const path of [join(dir, ".func"), notes]) await refuseLink(path);
  return notes;
}
