import { readFileSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { stringify } from "yaml";
import { packagePath } from "../../process/package-root.ts";

/** Contents by relative path. `null` removes a file. */
export type Files = Record<string, string | null>;

export interface SourceOptions {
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

/** What the function of `nodeFunction` answers. */
export interface Reply {
  reply: string;
  /** The faas-js-runtime that is loaded in the process, or null for none. */
  middleware: string | null;
  /** Its variables that start with TEST_. */
  env: Record<string, string>;
  received: unknown;
}

export function fixtureText(path: string): string {
  return readFileSync(packagePath("fixtures", "functions", path), "utf8");
}

/** The files of a Node function, as upstream's `func create` lays them out. */
export function nodeFunction(options: SourceOptions = {}): Record<string, string> {
  const { name = "hello", reply = "v1", registry, funcYaml, dir = "." } = options;
  const settings = {
    specVersion: "0.36.0",
    name,
    runtime: "node",
    registry,
    created: "2026-01-01T00:00:00Z",
    ...funcYaml,
  };
  const files = {
    "func.yaml": stringify(settings),
    "index.js": fixtureText("node-http/index.js").replace('"REPLY"', () => JSON.stringify(reply)),
    "package.json": fixtureText("node-http/package.json"),
    ".gitignore": "node_modules\n/.func\n",
  };
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [posix.join(dir, path), text]));
}

export async function writeFiles(dir: string, files: Files): Promise<void> {
  for (const [name, text] of Object.entries(files)) {
    const path = join(dir, name);
    await mkdir(dirname(path), { recursive: true });
    await (text === null ? rm(path, { recursive: true, force: true }) : writeFile(path, text));
  }
}
