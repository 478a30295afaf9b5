import { lstat, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { type Env, runProcess } from "../../process/group.ts";
import { UsageError } from "../../util/errors.ts";
import { IgnoreRules } from "./ignore-rules.ts";

const LFS_POINTER = "version https://git-lfs.github.com/spec/";
const MAX_POINTER_BYTES = 1024;

/**
 * A clone has an empty directory for each submodule, and a pointer for each file in Git LFS. A function built from that
 * starts, and fails only when it is called, so the build is refused.
 */
export async function refuseAbsentContent(dir: string, options: { env: Env; signal: AbortSignal }): Promise<void> {
  // Outside a repository git lists nothing.
  const list = async (...args: string[]): Promise<string[]> =>
    (await runProcess("git", ["ls-files", "-z", ...args], { ...options, cwd: dir })).stdout.split("\0").filter(Boolean);
  const rules = await IgnoreRules.of(dir);
  const refuse = (what: string): never => {
    throw new UsageError(
      `${what}, and its content is not in this checkout; commit the files themselves, or list it in .funcignore`,
    );
  };

  for (const entry of await list("--stage")) {
    const path = /^160000 [^\t]*\t(.*)$/s.exec(entry)?.[1];
    if (!path || rules.ignores(`${path}/`)) continue;
    if ((await readdir(join(dir, path)).catch(() => [])).length === 0) refuse(`${path} is a git submodule`);
  }
  for (const path of await list("--", ":(attr:filter=lfs)")) {
    const found = await lstat(join(dir, path)).catch(() => undefined);
    if (!found?.isFile() || found.size > MAX_POINTER_BYTES || rules.ignores(path)) continue;
    if ((await readFile(join(dir, path), "utf8")).startsWith(LFS_POINTER)) refuse(`${path} is in Git LFS`);
  }
}
