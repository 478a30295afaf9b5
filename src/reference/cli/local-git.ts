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

/** Where others can fetch what is checked out: the branch's own remote, else origin. */
export async function readOrigin(
  dir: string,
  { branch, commit }: WorkTree,
  context: Context,
): Promise<{ url: string; ref: string | undefined } | undefined> {
  const listing = await git(dir, context, "config", "--null", "--get-regexp", "^(remote\\..*\\.url|branch\\..*)$");
  const config = new Map((listing ?? "").split("\0").map((entry) => entry.split("\n") as [string, string]));
  const tracked = config.get(`remote.${config.get(`branch.${branch}.remote`)}.url`);
  const url = tracked ?? config.get("remote.origin.url");
  if (!url) return undefined;
  const upstream = tracked && config.get(`branch.${branch}.merge`)?.replace(/^refs\/heads\//, "");
  return { url: withoutUserInfo(url), ref: upstream || branch || commit };
}

async function git(cwd: string, { env, signal }: Context, ...args: string[]): Promise<string | undefined> {
  const { code, stdout } = await runProcess("git", ["--no-optional-locks", ...args], { cwd, env, signal });
  return code === 0 ? stdout.replace(/\n$/, "") : undefined;
}
