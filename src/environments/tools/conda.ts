import { join } from "node:path";
import { type Env, runOrThrow } from "../../process/group.ts";
import { which } from "./executables.ts";

export function findConda(env: Env): string | undefined {
  return ["micromamba", "mamba", "conda"].map((name) => which(name, env)).find(Boolean);
}

/** Installs packages from conda-forge alone into a new prefix, and returns the directory of their programs. */
export async function installWithConda(
  conda: string,
  specs: string[],
  prefix: string,
  { env, signal }: { env: Env; signal?: AbortSignal | undefined },
): Promise<string> {
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  // The prefix is thrown away, so it is kept out of the user's list of environments.
  const unlisted = { ...env, CONDA_REGISTER_ENVS: "false", MAMBA_REGISTER_ENVS: "false" };
  await runOrThrow(conda, [...args, ...new Set(specs)], { env: unlisted, signal });
  return join(prefix, "bin");
}
