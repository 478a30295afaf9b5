import type { ViteUserConfig } from "vitest/config";
import { packagePath } from "../util/package-root.ts";

/** How vitest runs this package's own suites, for `func-conformance run` and for the checkout's config alike. */
export function suitesConfig(): NonNullable<ViteUserConfig["test"]> {
  return {
    // The scenarios are read from source. The library is ready to run, and Vite would take seconds to rewrite it.
    alias: [
      {
        find: /^func-conformance$/,
        replacement: packagePath("dist", "harness", "index.js"),
      },
    ],
    server: { deps: { external: [/\/dist\/harness\//] } },
    pool: "threads",
    isolate: false,
    // The daemon decides how many run side by side.
    maxConcurrency: Number.MAX_SAFE_INTEGER,
    // Assertions become the reasons in reports, where "{ a: 1, …(3) }" says nothing.
    chaiConfig: { truncateThreshold: 300 },
  };
}
