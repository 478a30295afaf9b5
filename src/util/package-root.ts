import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** A path inside this package, whether the caller runs from `src/` or from a bundle in `dist/`. */
export function packagePath(...parts: string[]): string {
  let dir = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(dir, "fixtures", "middleware"))) {
    if (dirname(dir) === dir) throw new Error(`the func-conformance package was not found above ${import.meta.url}`);
    dir = dirname(dir);
  }
  return join(dir, ...parts);
}
