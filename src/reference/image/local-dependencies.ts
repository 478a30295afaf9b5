// npm links a dependency that is a directory, and says nothing if there is none. The function would fail when it is called.
import { existsSync } from "node:fs";
import { readdir, readlink, realpath } from "node:fs/promises";
import { join, relative, resolve, sep } from "node:path";
import { UsageError } from "../../util/errors.ts";
import type { PackageJson } from "./project.ts";

const LOCAL = /^(?:(?:git\+)?file:(?:\/\/)?|link:|(?=\.\.?(?:\/|$)|~?\/))(.*)$/;
const CURE = "move it into the function, where no ignore file leaves it out, or publish it";

/** Before npm runs in a staged source: refuses what package.json names by a path that is not in there. */
export function refuseOutsideDependencies(dir: string, manifest: PackageJson): void {
  const { dependencies, optionalDependencies, peerDependencies, devDependencies, scripts } = manifest;
  const needed = {
    ...(scripts?.build ? devDependencies : {}),
    ...peerDependencies,
    ...optionalDependencies,
    ...dependencies,
  };
  for (const [name, spec] of Object.entries(needed)) {
    const path = LOCAL.exec(String(spec))?.[1]?.replace(/#.*/, "");
    if (path === undefined || (isInside(dir, resolve(dir, path)) && existsSync(resolve(dir, path)))) continue;
    throw new UsageError(`the dependency ${name} is ${spec}, which is not part of the function's source; ${CURE}`);
  }
}

/** Afterwards: refuses such a link however it came about, be it by a lock file, an override or another dependency. */
export async function refuseBrokenLinks(dir: string): Promise<void> {
  const root = await realpath(dir);
  const visit = async (parent: string): Promise<void> => {
    for (const entry of await readdir(parent, { withFileTypes: true })) {
      const path = join(parent, entry.name);
      if (entry.isDirectory() && entry.name !== ".bin") await visit(path);
      if (!entry.isSymbolicLink() || !/\/node_modules(\/@[^/]+)?$/.test(parent)) continue;
      if (isInside(root, await realpath(path).catch(() => ""))) continue;
      const target = relative(root, resolve(parent, await readlink(path)));
      throw new UsageError(
        `the dependency ${entry.name} is file:${target}, which is not part of the function's source; ${CURE}`,
      );
    }
  };
  await visit(root);
}

function isInside(root: string, path: string): boolean {
  return (path + sep).startsWith(root + sep);
}
