import { readdirSync } from "node:fs";
import { join } from "node:path";
import sort from "semver/functions/sort.js";
import { UsageError } from "../../util/errors.ts";

export const MIDDLEWARE_PACKAGE = "faas-js-runtime";
export const RUNTIMES = ["node", "typescript"];

export interface Middleware {
  version: string;
  /** A ready image layer. */
  archive: string;
}

/** The middleware versions that are shipped beside the executables in `home`, oldest first. */
export function shippedVersions(home: string): string[] {
  return sort(readdirSync(join(home, "middleware")).flatMap((file) => /^(.+)\.tar\.gz$/.exec(file)?.[1] ?? []));
}

/** The wanted version, or the newest. */
export function shippedMiddleware(home: string, wanted?: string): Middleware {
  const versions = shippedVersions(home);
  const version = wanted || versions.at(-1);
  if (!version || !versions.includes(version)) {
    throw new UsageError(`${MIDDLEWARE_PACKAGE} ${version} is not shipped; there are ${versions.join(", ")}`);
  }
  return { version, archive: join(home, "middleware", `${version}.tar.gz`) };
}
