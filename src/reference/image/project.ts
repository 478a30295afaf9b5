import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { UsageError } from "../../process/errors.ts";
import { MIDDLEWARE_PACKAGE } from "./middleware.ts";
import { readOptional } from "./stage.ts";

export interface PackageJson {
  main?: unknown;
  scripts?: Record<string, unknown>;
  dependencies?: Record<string, unknown>;
  optionalDependencies?: Record<string, unknown>;
}

export interface Launch {
  /** The module that exports `handle`, relative to the function's directory. */
  entry: string;
  /** The `FUNC_*=value` settings in the start script. */
  env: string[];
}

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
export function needsNpm({ scripts, dependencies, optionalDependencies }: PackageJson): boolean {
  const own = Object.keys({ ...dependencies, ...optionalDependencies }).filter((name) => name !== MIDDLEWARE_PACKAGE);
  return own.length > 0 || Boolean(scripts?.build);
}

/** What to start in a built function: the file in its start script, else `main`, else a conventional name. */
export async function launchOf(dir: string): Promise<Launch> {
  const { scripts, main } = await readPackageJson(dir);
  const words = String(scripts?.start ?? "").split(/\s+/);
  const started = words.slice(words.findIndex((word) => word.includes(MIDDLEWARE_PACKAGE)) + 1).find(isModule);
  const named = words.some((word) => word.includes(MIDDLEWARE_PACKAGE)) ? started : undefined;
  const usual = [...(isModule(main) ? [main] : []), "index.js", "index.mjs", "index.cjs", "build/index.js"];
  const candidates = [...new Set(named ? [named] : usual)].map((file) => posix.normalize(file));
  const entry = candidates.find((file) => !/^(\.\.)?\//.test(file) && existsSync(join(dir, file)));
  if (!entry) throw new UsageError(`the function has no ${candidates.join(" or ")}`);
  return { entry, env: words.filter((word) => /^FUNC_(?!PORT=)\w+=\w+$/.test(word)) };
}

function isModule(word: unknown): word is string {
  return typeof word === "string" && /\.[cm]?js$/.test(word);
}
