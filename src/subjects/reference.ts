import { cp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Plugin } from "esbuild";
import { packagePath } from "../util/package-root.ts";

// The harness never imports the reference pair. It only knows where its programs are, as for any other subject.
const ENTRIES = { "func-ref": "cli", "func-ref-builder": "builder", "func-ref-operator": "operator" };

/** The descriptors of the subjects that are used where the user names none. */
export const REFERENCE = { cli: "func-ref", operator: "func-ref-operator" };

export const referenceDir = (): string => packagePath("dist", "reference");

/** Bundles the reference pair into a directory that needs nothing else. Plugins may change the source on the way. */
export async function bundleReference(outDir: string, plugins: Plugin[] = []): Promise<void> {
  const { bundleExecutables } = await import("../util/bundle.ts");
  const entries = Object.entries(ENTRIES).map(([name, part]) => [
    name,
    packagePath("src", "reference", part, "main.ts"),
  ]);
  await bundleExecutables({ entries: Object.fromEntries(entries), outDir, plugins });
  await writeFile(join(outDir, "func"), '#!/usr/bin/env node\nimport "./func-ref.js";\n', { mode: 0o755 });
  await cp(packagePath("dist", "middleware"), join(outDir, "middleware"), { recursive: true });
}
