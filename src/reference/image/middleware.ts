import { readdirSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../process/errors.ts";

export const MIDDLEWARE_PACKAGE = "faas-js-runtime";
export const RUNTIMES = ["node", "typescript"];

export interface Middleware {
  version: string;
  /** A ready image layer. */
  archive: string;
}

/** One of the middleware versions that are shipped beside the executables in `home`: the wanted one, or the newest. */
export function shippedMiddleware(home: string, wanted?: string): Middleware {
  const dir = join(home, "middleware");
  const versions = readdirSync(dir)
    .flatMap((file) => /^(.+)\.tar\.gz$/.exec(file)?.[1] ?? [])
    .sort(byVersion);
  const version = wanted || versions.at(-1);
  if (!version || !versions.includes(version)) {
    throw new UsageError(`${MIDDLEWARE_PACKAGE} ${version} is not shipped; there are ${versions.join(", ")}`);
  }
  return { version, archive: join(dir, `${version}.tar.gz`) };
}

// Loading semver, or a collator, would double what `func version` costs.
function byVersion(one: string, other: string): number {
  const padded = (version: string): string => version.replace(/\d+/g, (digits) => digits.padStart(8, "0"));
  return padded(one) < padded(other) ? -1 : 1;
}
