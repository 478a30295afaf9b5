import { join } from "node:path";
import { type Runtime, type RuntimeName, runtimes } from "../contract/runtimes.ts";
import { defaultCacheDir, which } from "../environments/tools/index.ts";
import { proxyVariables } from "../net/proxy.ts";
import type { Env } from "../process/group.ts";
import type { Descriptor } from "./descriptor.ts";

/** How the CLI under test builds a function on this machine. */
export interface LocalBuild {
  runtime: RuntimeName;
  /** For `build` and `deploy`. */
  flags: string[];
  /** For its toolchain. */
  env: Record<string, string>;
  /** Why it cannot. */
  obstacle?: string | undefined;
}

/** Upstream's only builder that needs no container engine, and the only runtime for which that needs no base image. */
const UPSTREAM = { runtime: "go", builder: "host" } as const;

export function planLocalBuild({ builds = UPSTREAM }: Descriptor<"cli">, env: Env): LocalBuild {
  const { runtime, builder } = builds;
  const { toolchain }: Runtime = runtimes[runtime];
  const plan = { runtime, flags: builder ? ["--builder", builder] : [] };
  if (!toolchain) return { ...plan, env: {} };
  const { program, variables, caches } = toolchain;
  const settings = [
    ...variables.flatMap((name) => (env[name] ? [[name, env[name]]] : [])),
    ...caches.map((name) => [name, join(defaultCacheDir(env), runtime, name.toLowerCase())]),
  ];
  return {
    ...plan,
    env: { ...toolchain.env, ...Object.fromEntries(settings), ...proxyVariables(env) },
    obstacle: which(program, env) ? undefined : `it builds ${runtime} functions, and "${program}" is not on PATH`,
  };
}
