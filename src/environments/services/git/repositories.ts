import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Env } from "../../../process/group.ts";
import type { GitRequest, RepositoryOptions } from "../../services.ts";
import type { Accounts } from "../accounts.ts";
import type { Faults } from "../faults.ts";

export interface RepositoryState extends RepositoryOptions {
  /** The bare repository. */
  path: string;
  faults: Faults<GitRequest>;
  removed: boolean;
}

/** What the HTTP and SSH servers share. */
export interface Shared {
  /** For git, with none of the user's settings. */
  env: Env;
  accounts: Accounts<RepositoryState>;
  repositories: Map<string, RepositoryState>;
  observe: (request: GitRequest) => void;
}

/** Starts git with binary pipes. It needs no process group: it and its children end when those pipes close. */
export function spawnGit(args: string[], env: Env): ChildProcessWithoutNullStreams {
  const git = spawn("git", args, { env });
  // It may answer and exit before it has read all that the client sent.
  git.stdin.on("error", () => {});
  git.on("error", (error) => git.stdout.destroy(error));
  git.stdout.once("close", () => git.stdin.destroy());
  return git;
}
