import { join } from "node:path";
import { type Env, runOrThrow, runProcess } from "../../process/group.ts";
import { findOnPath } from "./executables.ts";

export function findConda(env: Env): string | undefined {
  return ["micromamba", "mamba", "conda"].map((name) => findOnPath(name, env)).find(Boolean);
}

/** Installs packages from conda-forge alone into a new prefix, and returns the directory of their programs. */
export async function installWithConda(
  conda: string,
  specs: string[],
  prefix: string,
  { env, signal }: { env: Env; signal?: AbortSignal | undefined },
): Promise<string> {
  // With --quiet, micromamba would not say why it failed.
  const args = ["create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  await runOrThrow(conda, [...args, ...new Set(specs)], { env, signal });
  return join(prefix, "bin");
}

/** Takes a prefix off the user's list of environments again. micromamba cannot be told to leave it off. */
export async function forgetPrefix(conda: string, prefix: string, env: Env): Promise<void> {
  await runProcess(conda, ["env", "remove", "--yes", "--quiet", "--prefix", prefix], { env });
}
