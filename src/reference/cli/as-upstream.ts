// Behind somebody else's operator, func-ref must not succeed where upstream's func would fail, or the other way round.
import satisfies from "semver/functions/satisfies.js";
import maxSatisfying from "semver/ranges/max-satisfying.js";
import { UsageError } from "../../util/errors.ts";
import { goBoolean } from "../../util/go-formats.ts";
import type { FuncYaml, GlobalConfig } from "../func-yaml/index.ts";
import { MIDDLEWARE_PACKAGE, shippedVersions } from "../image/middleware.ts";
import type { PackageJson } from "../image/project.ts";
import type { Context } from "./context.ts";
import type { Flags } from "./flags.ts";
import { containerVariables, localValue } from "./variables.ts";

/** Whether `deploy --remote` and `describe` are to do what upstream's do, faults included. */
export function asUpstream({ env }: Context): boolean {
  const text = env.FUNC_REF_AS_UPSTREAM || "false";
  const value = goBoolean(text);
  if (value === undefined) throw new UsageError(`FUNC_REF_AS_UPSTREAM takes true or false, and not "${text}"`);
  return value;
}

/** Refuses the remote deploys that only func-ref can do. */
export function refuseAsUpstream(flags: Flags, config: FuncYaml, global: GlobalConfig): void {
  const own = ["insecure-registry", "git-secret", "git-host-key", "build-timeout", "image-only", "keep-build"].find(
    (name) => flags.has(name),
  );
  if (own) throw new UsageError(`unknown flag: --${own}`);
  if ((flags.text("builder") || config.build.builder || global.builder) === "host") {
    throw new UsageError('the "host" builder is not supported for remote deployments; use pack or s2i');
  }
  const image = flags.text("image") ?? config.image;
  if (image?.includes("@")) throw new UsageError("pushing is not valid when specifying an image with digest");
  if (!(image || flags.text("registry") || config.registry || global.registry)) {
    throw new UsageError("registry required");
  }
  // Upstream reads {{ env:NAME }} in the pipeline's pod, which has none of the user's variables.
  containerVariables(config.run.envs, {});
  for (const { key, value = "" } of config.deploy.labels) localValue(key, value, {});
}

/** Upstream's builders install what package.json asks for, whatever version the image's label then names. */
export function middlewareAskedFor({ dependencies }: PackageJson, labelled: string, home: string): string {
  const range = String(dependencies?.[MIDDLEWARE_PACKAGE] ?? "");
  if (satisfies(labelled, range)) return labelled;
  return maxSatisfying(shippedVersions(home), range) ?? labelled;
}
