import { rm } from "node:fs/promises";
import { bundleReference, referenceDir } from "../src/subjects/reference.ts";
import { bundleExecutables, bundleModules } from "../src/util/bundle.ts";
import { packagePath } from "../src/util/package-root.ts";
import { packMiddleware } from "./middleware.ts";

const harnessDir = packagePath("dist", "harness");
const buildersDir = packagePath("dist", "builders");

const bundleHarness = (): Promise<void> =>
  bundleModules({
    entries: {
      index: packagePath("src/scenario/index.ts"),
      setup: packagePath("src/run/setup-main.ts"),
      reporter: packagePath("src/run/reporter-main.ts"),
      "bin/func-conformance": packagePath("src/cli/main.ts"),
      "bin/runner": packagePath("src/cli/apart-main.ts"),
      "bin/debuggee": packagePath("src/subjects/debuggee-main.ts"),
      "bin/daemon": packagePath("src/daemon/main.ts"),
    },
    outDir: harnessDir,
    // These find files of their own at run time, or have to be the same copy as the user's.
    external: ["vitest", "esbuild", "testcontainers", "ssh2"],
  });

/** The programs of embedded's stand-in images. */
const bundleBuilders = (): Promise<void> =>
  bundleExecutables({
    entries: { main: packagePath("src/environments/embedded/builders/main.ts") },
    outDir: buildersDir,
  });

await Promise.all([harnessDir, buildersDir, referenceDir()].map((path) => rm(path, { recursive: true, force: true })));
await packMiddleware(packagePath("dist", "middleware"));
await Promise.all([bundleReference(referenceDir()), bundleHarness(), bundleBuilders()]);
