// `build` without `--push` has no daemon to leave an image with, so it keeps the built function in .func/built.
import { existsSync } from "node:fs";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../../util/errors.ts";
import { temporaryDirectory } from "../temporary.ts";
import type { Built } from "./local-build.ts";
import { refuseLink, stateDir } from "./local-function.ts";

/** Replaces the kept build with what `build` makes. A build that fails leaves the last one as it was. */
export async function keepBuild(
  dir: string,
  commit: string | undefined,
  build: (into: string) => Promise<void>,
): Promise<Built> {
  const state = await stateDir(dir);
  await using next = await temporaryDirectory("building-", state);
  await build(join(next.path, "function"));
  await writeFile(join(next.path, "commit"), commit ?? "");
  await rm(join(state, "built"), { recursive: true, force: true });
  await rename(next.path, join(state, "built"));
  return keptBuild(dir);
}

export async function keptBuild(dir: string): Promise<Built> {
  const kept = join(dir, ".func", "built");
  for (const path of ["..", ".", "function", "commit"]) await refuseLink(join(kept, path));
  if (!existsSync(kept)) {
    throw new UsageError("not built: run build first, or add --push=false to deploy an image that is in the registry");
  }
  return { dir: join(kept, "function"), commit: await readFile(join(kept, "commit"), "utf8") };
}
