import { readdirSync } from "node:fs";
import rcompare from "semver/functions/rcompare.js";
import satisfies from "semver/functions/satisfies.js";
import { packagePath } from "../../../../util/package-root.ts";
import { builderLacks } from "../failures.ts";
import { type Lock, readJson } from "./manifest.ts";

const MIDDLEWARE = "faas-js-runtime";

/** Where each shipped layer has its packages. */
export const SHIPPED_MODULES = "/opt/middleware/node_modules";

/** One version of the middleware, with the packages that come with it. It stands for the npm registry. */
export interface Shipped {
  /** A ready image layer. */
  archive: string;
  /** A package that fits the range: its directory in SHIPPED_MODULES, and its programs. */
  find(name: string, range: string): { dir: string; bin: Record<string, string> };
}

/** The newest middleware that fits the range. */
export function shippedFor(ranges: Map<string, string>): Shipped {
  const versions = readdirSync(packagePath("fixtures", "middleware")).sort(rcompare);
  const wanted = ranges.get(MIDDLEWARE) ?? "*";
  const version = versions.find((candidate) => satisfies(candidate, wanted));
  if (!version) throw notShipped(MIDDLEWARE, wanted, versions);

  const lock = readJson<Lock>(packagePath("fixtures", "middleware", version, "package-lock.json"));
  // A second version of a package lies under an alias, and then has a `name`.
  const packages = Object.entries(lock.packages ?? {}).flatMap(([path, entry]) => {
    const dir = /^node_modules\/((?:@[^/]+\/)?[^/]+)$/.exec(path)?.[1];
    return dir ? [{ dir, name: entry.name ?? dir, version: entry.version ?? "", bin: entry.bin ?? {} }] : [];
  });
  const find: Shipped["find"] = (name, range) => {
    const named = packages.filter((entry) => entry.name === name).sort((a, b) => rcompare(a.version, b.version));
    const found = named.find((entry) => satisfies(entry.version, range));
    if (found) return found;
    const offered = named.map((entry) => entry.version);
    throw notShipped(name, range, offered);
  };
  return { archive: packagePath("dist", "middleware", `${version}.tar.gz`), find };
}

function notShipped(name: string, range: string, versions: string[]): Error {
  const instead = versions.length > 0 ? `only ${versions.join(" and ")}` : "no version of it";
  return builderLacks(`the dependency ${name}@${range}: it installs offline, and ships ${instead}`);
}
