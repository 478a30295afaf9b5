// Node 20 has no compile cache, and parsing is a third of a short command's time. So an executable's chunks are turned
// into scripts, which V8 can store compiled, and are run by a small loader. Without a cache they only start slower.
import { readdir, readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { transform } from "esbuild";

const SCRIPT = ".script";
const CACHE = ".v8";

// V8 may crash on what another build of it compiled, so a cache is named after Node's version and size.
const LOADER = `const { existsSync, readFileSync, statSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { Script } = require("node:vm");
const modules = new Map();
const build = [process.version, process.arch, statSync(process.execPath).size].join("-");

function load(file) {
  if (modules.has(file)) return modules.get(file).exports;
  const loaded = { exports: {} };
  modules.set(file, loaded);
  const filename = file + "${SCRIPT}";
  const cache = file + "-" + build + "${CACHE}";
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const beside = (path) => load(join(dirname(file), path));
  new Script(readFileSync(filename, "utf8"), { filename, cachedData }).runInThisContext()(
    loaded,
    (path) => (path.startsWith(".") ? beside(path) : require(path)),
    async (path) => (path.startsWith(".") ? beside(path) : import(path)),
    pathToFileURL(file).href,
  );
  return loaded.exports;
}
load(__filename);
`;

/** Writes one module of a bundle as a script, and for an entry also the program that runs it. */
export async function writeScript(file: string, module: string, isEntry: boolean): Promise<void> {
  const { code } = await transform(module.replace(/(?<![\w$.])import\(\s*"/g, '__import("'), {
    format: "cjs",
    define: { "import.meta.url": "__url" },
    minifyWhitespace: true,
    lineLimit: 200,
  });
  await writeFile(file + SCRIPT, `(function (module, require, __import, __url) {"use strict";${code}\n})`);
  if (isEntry) await writeFile(file, LOADER);
}

/** Compiles every script in a directory for this Node. It changes V8's flags for a moment, so only a build calls it. */
export async function precompile(dir: string): Promise<void> {
  const build = [process.version, process.arch, (await stat(process.execPath)).size].join("-");
  for (const path of (await readdir(dir, { recursive: true })).filter((path) => path.endsWith(SCRIPT))) {
    const filename = join(dir, path);
    const source = await readFile(filename, "utf8");
    // Otherwise only the outermost function would be compiled.
    setFlagsFromString("--no-lazy");
    const script = new Script(source, { filename });
    setFlagsFromString("--lazy");
    await writeFile(`${filename.slice(0, -SCRIPT.length)}-${build}${CACHE}`, script.createCachedData());
  }
}
