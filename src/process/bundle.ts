import { mkdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { writeScript } from "./precompile.ts";
import { slimDependencies } from "./slim-dependencies.ts";

export interface BundleOptions {
  /** Output names, without `.js`, and the source file of each. */
  entries: Record<string, string>;
  outDir: string;
  external?: string[];
  plugins?: Plugin[];
}

// Bundled CommonJS dependencies still call require() for Node's own modules.
const REQUIRE =
  'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);';

/** Bundles ES modules. What is loaded with `import()` goes into chunks, so that nothing else ever parses it. */
export async function bundleModules(options: BundleOptions): Promise<void> {
  await build({ ...settingsFor(options), banner: { js: REQUIRE } });
}

/** Bundles executables that start quickly. They cannot have a top-level `await`. */
export async function bundleExecutables(options: BundleOptions): Promise<void> {
  const { outputFiles } = await build({ ...settingsFor(options), write: false });
  const { entries, outDir } = options;
  await mkdir(join(outDir, "chunks"), { recursive: true });
  await writeFile(join(outDir, "package.json"), '{ "type": "commonjs" }\n');
  await Promise.all(outputFiles.map(({ path, text }) => writeScript(path, text, basename(path, ".js") in entries)));
}

/** Bundles each executable into one readable file with a source map, which can replace the quick one. */
export async function bundleForDebugger(options: BundleOptions): Promise<void> {
  await build({
    ...settingsFor(options),
    ...{ format: "cjs", splitting: false, minifyWhitespace: false, minifySyntax: false, sourcemap: "inline" },
    define: { "import.meta.url": "__url" },
    banner: { js: '"use strict"; const __url = require("node:url").pathToFileURL(__filename).href;' },
  });
}

function settingsFor({ entries, outDir, external = [], plugins = [] }: BundleOptions): BuildOptions {
  return {
    entryPoints: entries,
    outdir: outDir,
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    external,
    plugins: [...plugins, slimDependencies],
    logLevel: "silent",
  };
}
