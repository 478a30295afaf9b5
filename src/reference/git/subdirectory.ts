import { realpath, stat } from "node:fs/promises";
import { isAbsolute, join, sep } from "node:path";
import { UsageError } from "../../util/errors.ts";

/** The real path of a directory in a checkout. One that leads outside it, by `..` or through a link, is refused. */
export async function subdirectory(root: string, dir = "."): Promise<string> {
  if (isAbsolute(dir) || dir.split("/").includes("..")) {
    throw new UsageError(`the directory "${dir}" must be a relative path inside the repository, without ".."`);
  }
  const top = await realpath(root);
  const real = await realpath(join(top, dir)).catch(() => undefined);
  if (real && !(real + sep).startsWith(top + sep)) {
    throw new UsageError(`the directory "${dir}" is a link that leads outside the repository`);
  }
  if (!real || !(await stat(real)).isDirectory()) throw new UsageError(`the repository has no directory "${dir}"`);
  return real;
}
