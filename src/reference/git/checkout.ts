import { mkdir } from "node:fs/promises";
import { UsageError } from "../../util/errors.ts";
import { type Git, GitError, type Remote, withGit } from "./session.ts";

export interface Resolved {
  commit: string;
  /** As it was asked for, or the name of the default branch when nothing was. */
  ref: string;
}

export function isCommit(ref: string): boolean {
  return /^[\da-f]{40}$/i.test(ref);
}

/** What a branch, tag or full ref points at now, without fetching anything. A full commit stands for itself. */
export function resolveRef(remote: Remote, ref?: string): Promise<Resolved> {
  return withGit(remote, (git) => resolve(git, remote.url, ref));
}

/** Checks out one commit, with no history, into an empty or absent directory. The caller removes it. */
export function checkout(remote: Remote, ref: string | undefined, dir: string): Promise<Resolved> {
  return withGit(remote, async (git) => {
    const resolved = await resolve(git, remote.url, ref);
    await mkdir(dir, { recursive: true });
    await git(["init", "--quiet", "--template="], dir);
    await fetchCommit(git, remote.url, resolved.commit, dir);
    await git(["checkout", "--quiet", "--detach", resolved.commit], dir);
    return resolved;
  });
}

async function resolve(git: Git, url: string, ref: string | undefined): Promise<Resolved> {
  if (ref && isCommit(ref)) return { commit: ref.toLowerCase(), ref };
  if (ref && /^-|[\s\p{Cc}~^:?*[\\]|\.\.|@\{/u.test(ref)) throw new UsageError(`"${ref}" is not a valid git ref`);
  const name = ref || "HEAD";
  const candidates = name === "HEAD" || name.startsWith("refs/") ? [name] : [`refs/heads/${name}`, `refs/tags/${name}`];
  // An annotated tag is listed twice, and the entry that ends in ^{} is its commit.
  const patterns = candidates.flatMap((candidate) => [`${candidate}^{}`, candidate]);
  const listing = await git(["ls-remote", "--symref", "--", url, ...patterns]);
  const rows = listing.split("\n").map((line) => line.split("\t") as [string, string?]);
  const [commit] = patterns.flatMap((pattern) => rows.find(([id, at]) => at === pattern && isCommit(id)) ?? []);
  if (commit) return { commit, ref: ref || (/^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1] ?? name) };
  const hint = /^[\da-f]{7,}$/i.test(name) ? "; give a commit with all 40 digits" : "";
  throw new GitError("no-such-ref", `${url} has no ${ref ? `branch or tag "${ref}"${hint}` : "default branch"}`);
}

async function fetchCommit(git: Git, url: string, commit: string, dir: string): Promise<void> {
  const fetch = ["-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "--quiet", "--no-tags"];
  try {
    await git([...fetch, "--depth=1", "--", url, commit], dir);
  } catch (error) {
    if (!(error instanceof GitError) || error.fault !== "no-such-ref") throw error;
    if (!error.message.includes("unadvertised")) throw new GitError("no-such-ref", `${url} has no commit ${commit}`);
    // Older servers hand out only what a ref points at.
    await git([...fetch, "--", url, "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"], dir);
  }
}
