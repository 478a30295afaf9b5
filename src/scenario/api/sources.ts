import { readFileSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { stringify } from "yaml";
import type { RuntimeName } from "../../contract/runtimes.ts";
import { textFilesIn } from "../../util/files.ts";
import { packagePath } from "../../util/package-root.ts";

/** Contents by relative path. `null` removes a file. */
export type Files = Record<string, string | null>;

export interface SourceOptions {
  /** `node` by default. */
  runtime?: RuntimeName | undefined;
  /** A folder of that runtime in fixtures/functions, whose files replace those of the usual function. */
  variant?: "hooks" | "dependency" | "older-middleware" | "files" | undefined;
  /** `hello` by default. */
  name?: string | undefined;
  /** What the function answers with. `v1` by default. */
  reply?: string | undefined;
  /** The `registry` in func.yaml. */
  registry?: string | undefined;
  /** More top-level keys for func.yaml. */
  funcYaml?: Record<string, unknown> | undefined;
  /** A subdirectory to put it in. */
  dir?: string | undefined;
}

/** What the usual function answers. */
export interface Reply {
  reply: string;
  /** The middleware that is loaded in the process, or null for none. */
  middleware: string | null;
  /** Its variables that start with TEST_. */
  env: Record<string, string>;
  received: unknown;
}

export function fixtureText(path: string): string {
  return readFileSync(packagePath("fixtures", "functions", path), "utf8");
}

export function fixtureFiles(folder: string): [string, string][] {
  return textFilesIn(packagePath("fixtures", "functions", folder));
}

/** The files of a function, as upstream's `func create` lays them out. */
export function functionSource(options: SourceOptions = {}): Record<string, string> {
  const { runtime = "node", variant, name = "hello", reply = "v1", registry, funcYaml, dir = "." } = options;
  const settings = { specVersion: "0.36.0", name, runtime, registry, created: "2026-01-01T00:00:00Z", ...funcYaml };
  const code = [...fixtureFiles(`${runtime}/http`), ...(variant ? fixtureFiles(`${runtime}/${variant}`) : [])];
  const files = {
    "func.yaml": stringify(settings),
    ...Object.fromEntries(code.map(([path, text]) => [path, text.replace('"REPLY"', () => JSON.stringify(reply))])),
    ".gitignore": "node_modules\n/.func\n",
  };
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [posix.join(dir, path), text]));
}

export function nodeFunction(options: SourceOptions = {}): Record<string, string> {
  return functionSource({ ...options, runtime: "node" });
}

export async function writeFiles(dir: string, files: Files): Promise<void> {
  for (const [name, text] of Object.entries(files)) {
    const path = join(dir, name);
    await mkdir(dirname(path), { recursive: true });
    await (text === null ? rm(path, { recursive: true, force: true }) : writeFile(path, text));
  }
}
