// An operator may clone into a fixed directory below /, which its pod mounts and which only root could make here.
import { access, constants, mkdir, mkdtemp, readdir, readlink, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Env, runProcess } from "../process/group.ts";
import { removeTree } from "../util/remove.ts";

/** How an operator finds a clone directory of its own. It may create one that is absent. */
export type CloneDirectoryState = "empty" | "absent";

export interface CloneDirectory {
  /** Goes before the operator's command. The process keeps its id, its user, its signals and its exit code. */
  prefix: string[];
  /** Where everybody else sees what the operator has in that directory. */
  outside: string;
}

// Binds each of the machine's top directories to its namesake in the new root, which it first keeps out of its own
// copies. The second namespace gives up the root that mounting needed.
const ENTER = `set -e
mount -n --bind --make-unbindable "$1" "$1"
for top in "$1"/*; do
  [ -L "$top" ] || [ "$top" = "$1$2" ] || mount -n --rbind "/\${top##*/}" "$top"
done
shift 2
exec unshare --wd="$PWD" "$@"`;

/**
 * Provides `path`: the machine's own if that is writable and no `state` is asked for, and otherwise a private one that
 * lies in `dir`. That takes a user namespace; `whyNoPrivateDirectory` says whether there is one.
 */
export async function provideCloneDirectory(
  path: string,
  dir: string,
  state?: CloneDirectoryState,
): Promise<CloneDirectory> {
  if (!state && (await isWritableDirectory(path))) return { prefix: [], outside: path };
  const root = join(dir, "root");
  const isNew = await mkdir(root, { recursive: true, mode: 0o700 });
  for (const top of isNew ? await readdir("/", { withFileTypes: true }) : []) {
    if (`/${top.name}` === path) continue;
    if (top.isSymbolicLink()) await symlink(await readlink(`/${top.name}`), join(root, top.name));
    else if (top.isDirectory()) await mkdir(join(root, top.name));
  }
  const outside = join(root, path);
  if (state !== "absent") await mkdir(outside, { recursive: true });
  const asBefore = [`--map-user=${process.getuid?.()}`, `--map-group=${process.getgid?.()}`, `--root=${root}`, "--"];
  return {
    prefix: ["unshare", "--map-root-user", "--mount", "/bin/sh", "-c", ENTER, "sh", root, path, ...asBefore],
    outside,
  };
}

/** Tries to give a process a directory of its own at `path`. Undefined if that worked. */
export async function whyNoPrivateDirectory(path: string, env: Env): Promise<string | undefined> {
  const dir = await mkdtemp(join(tmpdir(), "func-conformance-root-"));
  try {
    const [file = "", ...args] = (await provideCloneDirectory(path, dir, "empty")).prefix;
    const { code, stderr } = await runProcess(file, [...args, "test", "-w", path], { env, cwd: "/" });
    return code === 0 ? undefined : stderr.trim().split("\n")[0] || `unshare exited with ${code}`;
  } finally {
    await removeTree(dir);
  }
}

/** What keeps an operator from having `path`, and what to do about it. Undefined if it can have it. */
export async function cloneDirectoryProblem(path: string, env: Env): Promise<string | undefined> {
  if (await isWritableDirectory(path)) return undefined;
  const problem = `The operator clones into ${path}, which is not a writable directory`;
  if (process.platform !== "linux") return `${problem}. Run its image with --env kind`;
  const why = await whyNoPrivateDirectory(path, env);
  const fix = `sudo install -d -o "$(id -u)" ${path}`;
  return why && `${problem}, and this machine allows no private one (${why}). Run this once:\n  ${fix}`;
}

/** The complaint in a process's output, if it was the prefix that failed and the operator never ran. */
export function prefixFailure(output: string): Error | undefined {
  const [complaint] = /^(?:unshare|mount): .*/.exec(output) ?? [];
  return complaint ? new Error(`cannot give the operator its clone directory: ${complaint}`) : undefined;
}

function isWritableDirectory(path: string): Promise<boolean> {
  return access(`${path}/.`, constants.W_OK).then(
    () => true,
    () => false,
  );
}
