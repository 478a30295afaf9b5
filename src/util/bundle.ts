import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";

export interface BundleOptions {
  /** Output names, without `.js`, and the source file of each. */
  entries: Record<string, string>;
  outDir: string;
  external?: string[];
  plugins?: Plugin[];
  /** Writes source maps, for a debugger. */
  sourcemap?: boolean;
}

// Bundled CommonJS dependencies still call require() for Node's own modules.
const REQUIRE =
  'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);';

/** Its kubeconfig code takes two names from an index of 14 MB, which every build of a mutant would parse and then drop. */
const withoutGeneratedApis: Plugin = {
  name: "without-generated-apis",
  setup: (build) =>
    build.onLoad({ filter: /@kubernetes\/client-node\/dist\/gen\/index\.js$/ }, () => ({
      contents: 'export { createConfiguration } from "./configuration.js"; export * from "./servers.js";',
    })),
};

/** Bundles ES modules. What is loaded with `import()` goes into chunks, so that nothing else ever parses it. */
export async function bundleModules({ entries, outDir, plugins = [], ...options }: BundleOptions): Promise<void> {
  const { metafile } = await build({
    ...options,
    plugins: [...plugins, withoutGeneratedApis],
    entryPoints: entries,
    outdir: outDir,
    chunkNames: "chunks/[name]-[hash]",
    // node-fetch only falls back on this, and loading it makes Node warn that punycode is deprecated.
    alias: { "whatwg-url": "node:url" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    banner: { js: REQUIRE },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    logLevel: "silent",
    metafile: true,
  });
  // Such a chunk has only a default export, so the source works and the bundle does not.
  for (const { entryPoint = "" } of Object.values(metafile.outputs)) {
    if (metafile.inputs[entryPoint]?.format !== "cjs") continue;
    throw new Error(`${entryPoint} is CommonJS: import() a module of ours that imports it`);
  }
}

/** Bundles programs into a directory that also works outside this package, as in an image. */
export async function bundleExecutables(options: BundleOptions): Promise<void> {
  await bundleModules(options);
  await writeFile(join(options.outDir, "package.json"), '{ "type": "module" }\n');
}
