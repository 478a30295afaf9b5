// A git repository of templates, each of which is a directory LANGUAGE/TEMPLATE.
import { cp, lstat, readdir } from "node:fs/promises";
import { join, posix } from "node:path";
import { gitProxyVariables } from "../../net/proxy.ts";
import { runProcess } from "../../process/group.ts";
import { UsageError } from "../../util/errors.ts";
import { subdirectory, transportOf } from "../git/index.ts";
import type { Context } from "./context.ts";

// Reads ~/.git-credentials. Git's own `store` helper would also erase a login that the server refuses.
const STORED_LOGINS = 'credential.helper=!f() { test "$1" != get || git credential-store get; }; f';

/** Clones URL[#REF]. The user's own git fetches it, and so has their logins and ~/.netrc. */
export async function cloneTemplates(repository: string, into: string, { env, signal }: Context): Promise<void> {
  const [url = "", ref] = repository.split("#");
  transportOf(url);
  const branch = ref ? [`--branch=${ref}`] : [];
  const args = ["-c", STORED_LOGINS, "clone", "--quiet", "--depth=1", ...branch, "--", url, into];
  const variables = { ...env, ...gitProxyVariables(env), GIT_TERMINAL_PROMPT: "0" };
  const { code, stderr } = await runProcess("git", args, { env: variables, signal });
  if (code !== 0) throw new Error(`cannot fetch the templates in ${url}: ${stderr.trim()}`);
}

export async function copyTemplate(clone: string, runtime: string, template: string, into: string): Promise<void> {
  const from = await subdirectory(clone, posix.join(runtime, template));
  // A link could lead the func.yaml that is written next to any file of the user's.
  const filter = async (path: string): Promise<boolean> => {
    if ((await lstat(path)).isSymbolicLink()) throw new UsageError("a template with symbolic links is not supported");
    return ![join(from, "manifest.yaml"), join(from, ".git")].includes(path);
  };
  await cp(from, into, { recursive: true, force: false, filter });
}

export async function visibleDirectories(dir: string): Promise<string[]> {
  const entries = await readdir(dir, { withFileTypes: true });
  return entries.flatMap((entry) => (entry.isDirectory() && !entry.name.startsWith(".") ? entry.name : [])).sort();
}
