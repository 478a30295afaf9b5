import { copyFile, lstat, mkdir, readdir, readFile, readlink, realpath, symlink } from "node:fs/promises";
import { dirname, isAbsolute, join, posix, resolve, sep } from "node:path";
import ignore from "ignore";
import { codeOf, UsageError } from "../../process/errors.ts";

const MAX_SOURCE_BYTES = 256 * 1024 * 1024;
// func.yaml changes with every deploy, and the middleware would take its keys for options. .npmrc may hold a token.
const NEVER = [".git", "node_modules", ".npmrc", "/.func", "/func.yaml", "/.gitignore", "/.funcignore"];

/** Copies a function's source, less what .gitignore and .funcignore match. Every kind of build starts from this copy. */
export async function stageSource(from: string, to: string): Promise<void> {
  const root = await realpath(from);
  const rules = await Promise.all([".gitignore", ".funcignore"].map((file) => readOptional(join(root, file))));
  const ignored = ignore({ ignorecase: false, allowRelativePaths: true }).add([...rules, ...NEVER].join("\n"));
  let bytes = 0;
  const visit = async (parent: string): Promise<void> => {
    await mkdir(join(to, parent), { recursive: true });
    for (const entry of await readdir(join(root, parent), { withFileTypes: true })) {
      const path = posix.join(parent, entry.name);
      if (ignored.ignores(entry.isDirectory() ? `${path}/` : path)) continue;
      if (entry.isDirectory()) await visit(path);
      if (entry.isSymbolicLink()) await symlink(await innerTarget(root, path), join(to, path));
      if (!entry.isFile()) continue;
      bytes += (await lstat(join(root, path))).size;
      if (bytes > MAX_SOURCE_BYTES)
        throw new UsageError("the source is larger than 256 MiB; list files in .funcignore");
      await copyFile(join(root, path), join(to, path));
    }
  };
  await visit("");
}

/** The text of a regular file of a function, or "" when there is none. */
export async function readOptional(file: string): Promise<string> {
  try {
    return (await lstat(file)).isFile() ? (await readFile(file, "utf8")).replace(/^\uFEFF/, "") : "";
  } catch (error) {
    if (codeOf(error) === "ENOENT") return "";
    throw error;
  }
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
