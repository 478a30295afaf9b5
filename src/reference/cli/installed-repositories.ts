// The template repositories that `repository add` has cloned, where upstream's CLI keeps them too.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../../util/errors.ts";
import type { Context } from "./context.ts";
import { configHome } from "./global-config.ts";
import { visibleDirectories } from "./template-repository.ts";

/** The name that the built-in templates go by. */
export const BUILT_IN = "default";

function repositoriesDir({ env, cwd }: Context): string {
  return resolve(cwd, env.FUNC_REPOSITORIES_PATH || join(configHome(env), "func", "repositories"));
}

export async function installedNames(context: Context): Promise<string[]> {
  const dir = repositoriesDir(context);
  return existsSync(dir) ? visibleDirectories(dir) : [];
}

export async function installedPath(name: string, context: Context): Promise<string> {
  if (!(await installedNames(context)).includes(name)) throw new UsageError(`no repository "${name}" is installed`);
  return join(repositoriesDir(context), name);
}

/** Where a repository with a new name is to go. */
export function freePath(name: string, context: Context): string {
  if (!/^\w[\w.-]*$/.test(name))
    throw new UsageError("a repository's name may have only letters, digits, dots, hyphens and underscores");
  const path = join(repositoriesDir(context), name);
  if (name === BUILT_IN || existsSync(path)) throw new UsageError(`the repository "${name}" already exists`);
  return path;
}
