import { copyFile, lstat, mkdir, readdir, readlink, realpath, symlink } from "node:fs/promises";
import { dirname, isAbsolute, join, posix, resolve, sep } from "node:path";
import { UsageError } from "../../util/errors.ts";
import { IgnoreRules } from "./ignore-rules.ts";

const MAX_SOURCE_BYTES = 256 * 1024 * 1024;

/** Copies a function's source, less what is ignored. Every kind of build starts from this copy. */
export async function stageSource(from: string, to: string, ignoredByGit: string[] = []): Promise<void> {
  const root = await realpath(from);
  let bytes = 0;
  const visit = async (parent: string, ignored: IgnoreRules): Promise<void> => {
    await mkdir(join(to, parent), { recursive: true });
    for (const entry of await readdir(join(root, parent), { withFileTypes: true })) {
      const path = posix.join(parent, entry.name);
      if (ignored.ignores(entry.isDirectory() ? `${path}/` : path)) continue;
      if (entry.isDirectory()) await visit(path, await ignored.within(path));
      if (entry.isSymbolicLink()) await symlink(await innerTarget(root, path), join(to, path));
      if (!entry.isFile()) continue;
      bytes += (await lstat(join(root, path))).size;
      if (bytes > MAX_SOURCE_BYTES)
        throw new UsageError("the source is larger than 256 MiB; list files in .funcignore");
      await copyFile(join(root, path), join(to, path));
    }
  };
  await visit("", await IgnoreRules.of(root, ignoredByGit));
}

async function innerTarget(root: string, path: string): Promise<string> {
  const link = join(root, path);
  const target = await readlink(link);
  const ends = [resolve(dirname(link), target), await realpath(link).catch(() => root)];
  if (isAbsolute(target) || ends.some((end) => !(end + sep).startsWith(root + sep))) {
    throw new UsageError(`${path} is a link that leads outside the function; remove it or list it in .funcignore`);
  }
  return target;
}
