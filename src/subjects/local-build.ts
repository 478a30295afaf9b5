import { type RuntimeName, runtimes, USUAL_LOCAL_BUILD } from "../contract/runtimes.ts";
import type { EnvironmentFeature, EnvironmentInfo } from "../environments/environment.ts";
import type { PreparedCli } from "./probe.ts";
import type { Toolchains } from "./toolchains.ts";

/** How the CLI under test builds a function on this machine. */
export interface LocalBuild {
  runtime: RuntimeName;
  /** For `build` and `deploy`. */
  flags: string[];
}

/** What it builds here when nobody names a runtime. */
export function ownLocalRuntime({ descriptor }: Pick<PreparedCli, "descriptor">): RuntimeName {
  return (descriptor.builds ?? USUAL_LOCAL_BUILD).runtime;
}

export function planLocalBuild(
  { cli, toolchains }: { cli: PreparedCli; toolchains: Toolchains },
  runtime: RuntimeName,
  info: EnvironmentInfo,
): LocalBuild {
  const { builder } = cli.descriptor.builds ?? USUAL_LOCAL_BUILD;
  // The builder would pull an interpreter's image from a public registry. On embedded, the machine stands for any base.
  const isStoodIn = runtimes[runtime].toolchain?.baseImage && !info.features.includes("env:any-image");
  const base = isStoodIn ? info.images.node : toolchains.mirroredBases[runtime];
  const flags = [...(builder ? ["--builder", builder] : []), ...(base ? ["--base-image", base] : [])];
  return { runtime, flags };
}

/** Why the CLI could not build such a function here, or why it could not then be called. */
export function whyNoLocalBuild(
  { cli, toolchains }: { cli: PreparedCli; toolchains: Toolchains },
  runtime: RuntimeName,
  features: EnvironmentFeature[],
  platform: string = process.platform,
): string | undefined {
  const { toolchain } = runtimes[runtime];
  const own = ownLocalRuntime(cli);
  // A builder that uses one of this machine's toolchains uses the others too.
  const builds = runtime === own || (toolchain && runtimes[own].toolchain && cli.latestMiddleware[runtime]);
  if (!builds) return `${cli.name} builds no ${runtime} functions that way`;
  const obstacle = toolchains.obstacles[runtime];
  if (obstacle) return `it builds ${runtime} functions, and ${obstacle}`;
  if (!toolchain?.compilesFor || platform === "linux" || features.includes("env:any-image")) return undefined;
  return `it builds ${runtime} functions for Linux, and embedded would run them on ${platform}; use --env kind`;
}
