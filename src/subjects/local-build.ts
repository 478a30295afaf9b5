import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { type Runtime, type RuntimeName, runtimes } from "../contract/runtimes.ts";
import type { EnvironmentFeature } from "../environments/environment.ts";
import { defaultCacheDir, findOnPath } from "../environments/tools/index.ts";
import { proxyVariables } from "../net/proxy.ts";
import { type Env, runProcess } from "../process/group.ts";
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

type Toolchain = NonNullable<Runtime["toolchain"]>;

/** Upstream's only builder that needs no container engine, and the only runtime for which that needs no base image. */
const UPSTREAM = { runtime: "go", builder: "host" } as const;

/** Links the toolchain's real program into `bin`: the one on PATH may be a shim that needs the user's HOME. */
export async function planLocalBuild(descriptor: Descriptor<"cli">, env: Env, bin: string): Promise<LocalBuild> {
  const { runtime, builder } = descriptor.builds ?? UPSTREAM;
  const { toolchain }: Runtime = runtimes[runtime];
  const plan = { runtime, flags: builder ? ["--builder", builder] : [] };
  if (!toolchain) return { ...plan, env: {} };
  const found = await askToolchain(toolchain, env);
  if (typeof found === "string") return { ...plan, env: {}, obstacle: `it builds ${runtime} functions, and ${found}` };

  await symlink(found.file, join(bin, toolchain.program));
  const caches = toolchain.caches.map((name) => [name, join(defaultCacheDir(env), runtime, name.toLowerCase())]);
  return {
    ...plan,
    env: { ...toolchain.env, ...found.settings, ...Object.fromEntries(caches), ...proxyVariables(env) },
  };
}

/** Why a function that the CLI builds could not be called. A toolchain compiles it for Linux, wherever it runs. */
export function whyNoLocalBuild(
  { runtime, obstacle }: LocalBuild,
  features: EnvironmentFeature[],
  platform: string = process.platform,
): string | undefined {
  const { toolchain }: Runtime = runtimes[runtime];
  if (obstacle || !toolchain || platform === "linux" || features.includes("env:any-image")) return obstacle;
  return `it builds ${runtime} functions for Linux, and embedded would run them on ${platform}; use --env kind`;
}

/** Asks as the user, whose settings may be in a file of the toolchain's. Resolves with the obstacle if there is one. */
async function askToolchain(
  { program, printsSettings, rootVariable, variables }: Toolchain,
  env: Env,
): Promise<{ file: string; settings: Record<string, string> } | string> {
  const onPath = findOnPath(program, env);
  if (!onPath) return `"${program}" is not on PATH`;
  const { code, stdout, stderr } = await runProcess(onPath, [...printsSettings, ...variables], { env });
  const command = `"${program} ${printsSettings.join(" ")}"`;
  if (code !== 0) return `${command} exits with ${code}: ${stderr.trim().split("\n")[0]}`;
  const lines = stdout.split("\n");
  const values = variables.map((name, at) => [name, lines[at] || env[name]]);
  const settings: Record<string, string> = Object.fromEntries(values.filter(([, value]) => value));
  const file = findOnPath(join(settings[rootVariable] ?? "/", "bin", program), env);
  return file ? { file, settings } : `the ${rootVariable} that ${command} gives has no bin/${program}`;
}
