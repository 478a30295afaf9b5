import { rm } from "node:fs/promises";
import { bundleExecutables } from "../src/process/bundle.ts";
import { packagePath } from "../src/process/package-root.ts";

const outDir = packagePath("dist", "debug");
await rm(outDir, { recursive: true, force: true });
await bundleExecutables({
  entries: { "func-ref-operator": packagePath("src/reference/operator/main.ts") },
  outDir,
  sourcemap: true,
});
