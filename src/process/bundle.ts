import { builtinModules } from "node:module";
import { build, type Plugin } from "esbuild";
import { slimDependencies } from "./slim-dependencies.ts";

export interface BundleOptions {
  /** Output names, without `.js`, and the source file of each. */
  entries: Record<string, string>;
  outDir: string;
  external?: string[];
  plugins?: Plugin[];
  /** Leaves the code readable, and adds source maps. */
  debug?: boolean;
}

// Bundled CommonJS dependencies still call require() for Node's own modules.
const REQUIRE =
  'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);';

/** `import` evaluates every lazy export of one of Node's modules, which is a quarter of a short command's time. */
const requireBuiltins: Plugin = {
  name: "require-builtins",
  setup: (build) => {
    const filter = new RegExp(`^(node:)?(${builtinModules.join("|")})$`);
    build.onResolve({ filter, namespace: "file" }, ({ path, kind }) =>
      kind === "import-statement" ? { path, namespace: "builtin" } : undefined,
    );
    build.onLoad({ filter, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = require("${path}");`,
    }));
  },
};

/** Bundles executables. What a command loads with `import()` goes into chunks, so other commands never parse it. */
export async function bundle({
  entries,
  outDir,
  external = [],
  plugins = [],
  debug = false,
}: BundleOptions): Promise<void> {
  await build({
    entryPoints: entries,
    outdir: outDir,
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    minifyWhitespace: !debug,
    minifySyntax: !debug,
    sourcemap: debug && "inline",
    lineLimit: 200,
    banner: { js: REQUIRE },
    external,
    plugins: [...plugins, slimDependencies, requireBuiltins],
    logLevel: "silent",
  });
}
