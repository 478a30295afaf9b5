import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { runProcess } from "../../process/group.ts";
import { withoutUserInfo } from "../git/url.ts";
import type { Context } from "./context.ts";

/** The git work tree that a function lies in. */
export interface WorkTree {
  /** Absent before the first commit. */
  commit: string | undefined;
  /** Absent when HEAD is detached. */
  branch: string | undefined;
  /** The function's directory in the repository. */
  dir: string;
  /** The lines of `git status` for that directory. */
  changes: string[];
}

export async function readWorkTree(dir: string, context: Context): Promise<WorkTree | undefined> {
  const prefix = await git(dir, context, "rev-parse", "--show-prefix");
  if (prefix === undefined) return undefined;
  const status = (await git(dir, context, "status", "--porcelain=v2", "--branch", "--", ".")) ?? "";
  const header = (name: string): string | undefined =>
    new RegExp(`^# branch\\.${name} ([^(].*)$`, "m").exec(status)?.[1];
  const changes = status.split("\n").filter((line) => line && !line.startsWith("#"));
  return { commit: header("oid"), branch: header("head"), dir: prefix.replace(/\/$/, "") || ".", changes };
}

/** It does not ask git, which an operator's image may lack. */
export function isInClone(dir: string, context: Context): boolean {
  const ceilings = [dir, ...(context.env.GIT_CEILING_DIRECTORIES?.split(":") ?? [])];
  return existsSync(join(dir, ".git")) || (!ceilings.includes(dirname(dir)) && isInClone(dirname(dir), context));
}

/** The untracked paths that git ignores here, by any of its rules. A function that is ignored as a whole has none. */
export async function ignoredByGit(dir: string, context: Context): Promise<string[]> {
  const listing = await git(
    dir,
    context,
    "ls-files",
    "-z",
    "--others",
    "--ignored",
    "--exclude-standard",
    "--directory",
  );
  const paths = (listing ?? "").split("\0").filter(Boolean);
  return paths.includes("./") ? [] : paths;
}

export async function isShallow(dir: string, context: Context): Promise<boolean> {
  return (await git(dir, context, "rev-parse", "--is-shallow-repository")) === "true";
}

/** Upstream's form of the commit label. func.yaml is not in the image, so a change to it does not count. */
export function commitLabel(tree: Pick<WorkTree, "commit" | "changes"> | undefined): string | undefined {
  const dirty = tree?.changes.some((line) => !/[ /]func\.yaml$/.test(line));
  return tree?.commit && `${tree.commit.slice(0, 7)}${dirty ? "-dirty" : ""}`;
}

/** Where others can fetch what is checked out: the branch's own remote, else origin, else the only remote. */
export async function readOrigin(
  dir: string,
  { branch, commit }: WorkTree,
  context: Context,
): Promise<{ url: string; ref: string | undefined } | undefined> {
  const setting = async (key: string): Promise<string | undefined> =>
    branch && git(dir, context, "config", "--get", `branch.${branch}.${key}`);
  const remotes = ((await git(dir, context, "remote")) ?? "").split("\n").filter(Boolean);
  // It may be a URL instead of a name. A dot stands for this repository.
  const named = await setting("remote");
  const tracked = named && (remotes.includes(named) || named.includes(":")) ? named : undefined;
  const fallback = remotes.length === 1 ? remotes[0] : remotes.find((name) => name === "origin");
  const remote = tracked ?? fallback;
  if (!remote) return undefined;
  const upstream = tracked && (await setting("merge"))?.replace(/^refs\/heads\//, "");
  return { url: await addressOf(remote, dir, context), ref: upstream || branch || commit };
}

/** What git fetches from, given a remote's name or a URL: after `url.BASE.insteadOf`, which only this machine knows. */
export async function addressOf(remote: string, dir: string, context: Context): Promise<string> {
  return withoutUserInfo((await git(dir, context, "ls-remote", "--get-url", "--", remote)) ?? remote);
}

async function git(cwd: string, { env, signal }: Context, ...args: string[]): Promise<string | undefined> {
  const { code, stdout } = await runProcess("git", ["--no-optional-locks", ...args], { cwd, env, signal });
  return code === 0 ? stdout.replace(/\n$/, "") : undefined;
}
