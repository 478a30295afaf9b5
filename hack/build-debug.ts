import { rm } from "node:fs/promises";
import { bundleExecutables } from "../src/util/bundle.ts";
import { packagePath } from "../src/util/package-root.ts";

const outDir = packagePath("dist", "debug");
await rm(outDir, { recursive: true, force: true });
await bundleExecutables({
  entries: { "func-ref-operator": packagePath("src/reference/operator/main.ts") },
  outDir,
  sourcemap: true,
});
