import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { createRequire } from "node:module";
import { join, posix, relative, resolve } from "node:path";
import { UsageError } from "../../util/errors.ts";
import { readOptional } from "./files.ts";
import { MIDDLEWARE_PACKAGE } from "./middleware.ts";
import { readStartScript } from "./start-script.ts";

export interface PackageJson {
  name?: unknown;
  version?: unknown;
  main?: unknown;
  scripts?: Record<string, unknown>;
  dependencies?: Record<string, unknown>;
  optionalDependencies?: Record<string, unknown>;
  peerDependencies?: Record<string, unknown>;
  devDependencies?: Record<string, unknown>;
  workspaces?: unknown;
}

export interface Launch {
  /** The module that exports `handle`, relative to the function's directory. */
  entry: string;
  /** The variables that `npm start` would set. */
  env: Record<string, string>;
}

/** Each may make files that the function loads. */
const INSTALL_SCRIPTS = ["build", "preinstall", "install", "postinstall"];

export async function readPackageJson(dir: string): Promise<PackageJson> {
  const text = await readOptional(join(dir, "package.json"));
  try {
    const value = JSON.parse(text || "{}");
    if (typeof value === "object" && value !== null && !Array.isArray(value)) return value;
  } catch {
    // The parser's message quotes the file.
  }
  throw new UsageError("package.json is not a valid JSON object");
}

/** The middleware comes in a layer of its own, so a function that depends on nothing else needs no npm. */
export function needsNpm(manifest: PackageJson): boolean {
  const { scripts, dependencies, optionalDependencies, peerDependencies, workspaces } = manifest;
  const all = Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies });
  const own = all.filter((name) => name !== MIDDLEWARE_PACKAGE);
  return own.length > 0 || Boolean(workspaces || INSTALL_SCRIPTS.some((name) => scripts?.[name]));
}

/** What to start in a built function: the file in its start script, else `main`, else a conventional name. */
export async function launchOf(dir: string): Promise<Launch> {
  const { name, version, scripts, main } = await readPackageJson(dir);
  const start = readStartScript(scripts);
  if (!start && existsSync(join(dir, "server.js")) && !/^(\.\/)?server(\.js)?$/.test(String(main))) {
    throw new UsageError(
      "package.json has no start script, so npm would run server.js; add one that names the function's file",
    );
  }
  // `npm init` writes index.js as main, whether or not there is one.
  const named = start?.file ?? (typeof main === "string" && main !== "index.js" ? main : "");
  const candidates = named ? [posix.normalize(named)] : ["index.js", "index.mjs", "index.cjs", "build/index.js"];
  const root = await realpath(dir);
  const entry = candidates.map((file) => moduleAt(root, file)).find(Boolean);
  if (!entry) throw new UsageError(`the function has no ${candidates.join(" or ")}`);
  const npms = Object.entries({ npm_package_name: name, npm_package_version: version }).filter(
    ([, value]) => typeof value === "string",
  );
  return { entry, env: { ...(Object.fromEntries(npms) as Launch["env"]), ...start?.env } };
}

/** The file that `require` finds, as the middleware does: the extension may be left out, and a directory will do. */
function moduleAt(root: string, file: string): string | undefined {
  try {
    const found = relative(root, createRequire(`${root}/`).resolve(resolve(root, file)));
    return found.startsWith("../") ? undefined : found;
  } catch {
    return undefined;
  }
}
