import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { decodeText } from "../../../../util/decode.ts";
import { messageOf } from "../../../../util/errors.ts";

/** A package.json. */
export interface Manifest {
  name?: string;
  bin?: string | Record<string, string>;
  scripts?: Record<string, string>;
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  workspaces?: unknown;
}

/** A lock file. The first format has `dependencies`, and later ones `packages`. */
export interface Lock {
  packages?: Record<string, { name?: string; version?: string; bin?: Record<string, string> }>;
  dependencies?: Record<string, { version?: string }>;
}

export function readJson<T>(file: string): T {
  const bytes = readFileSync(file);
  try {
    return { ...JSON.parse(decodeText(bytes)) };
  } catch (error) {
    throw new Error(`npm error code EJSONPARSE\nnpm error Failed to parse ${basename(file)}: ${messageOf(error)}`);
  }
}

export function readManifest(dir: string): Manifest {
  const file = join(dir, "package.json");
  if (!existsSync(file)) throw new Error(`npm error code ENOENT\nnpm error Could not read package.json in ${dir}`);
  return readJson(file);
}

export function readLock(dir: string): Lock | undefined {
  const file = ["npm-shrinkwrap.json", "package-lock.json"].map((name) => join(dir, name)).find(existsSync);
  return file === undefined ? undefined : readJson<Lock>(file);
}

/** The commands that `npm run NAME` runs, in order. None if there is no such script. */
export function commandsOf({ scripts = {} }: Manifest, name: string): string[] {
  return scripts[name] ? [`pre${name}`, name, `post${name}`].flatMap((each) => scripts[each] || []) : [];
}
