import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { bundle } from "../src/process/bundle.ts";
import { packagePath } from "../src/process/package-root.ts";
import { packMiddleware } from "./middleware.ts";

const reference = packagePath("dist", "reference");
await rm(reference, { recursive: true, force: true });
const entries = Object.entries({
  "func-ref": packagePath("src/reference/cli/main.ts"),
  "func-ref-builder": packagePath("src/reference/builder/main.ts"),
  "func-ref-operator": packagePath("src/reference/operator/main.ts"),
}).filter(([, file]) => existsSync(file));
await Promise.all([
  packMiddleware(`${reference}/middleware`),
  bundle({ entries: Object.fromEntries(entries), outDir: reference }),
]);
await writeFile(`${reference}/package.json`, '{ "type": "module" }\n');
await writeFile(`${reference}/func`, '#!/usr/bin/env node\nimport "./func-ref.js";\n', { mode: 0o755 });
