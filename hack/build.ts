import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cataloguePath } from "../src/harness/runner/catalogue.ts";
import { openRunner } from "../src/harness/runner/vitest.ts";
import { bundleReference, referenceDir } from "../src/harness/subjects/reference.ts";
import { bundleExecutables, bundleModules } from "../src/process/bundle.ts";
import { packagePath } from "../src/process/package-root.ts";
import { packMiddleware } from "./middleware.ts";

const harnessDir = packagePath("dist", "harness");
// These find files of their own at run time, or have to be the same copy as the user's.
const external = ["vitest", "esbuild", "testcontainers", "ssh2"];

async function bundleHarness(): Promise<void> {
  const files = (await readdir(packagePath("suites"), { recursive: true })).filter((file) => file.endsWith(".test.ts"));
  const suites = join(harnessDir, "suites.ts");
  await writeFile(
    suites,
    files
      .sort()
      .map((file) => `import ${JSON.stringify(`../../suites/${file}`)};\n`)
      .join(""),
  );
  await bundleModules({
    entries: { index: packagePath("src/harness/index.ts"), setup: packagePath("src/harness/setup-main.ts"), suites },
    outDir: harnessDir,
    external,
  });
  await bundleExecutables({
    entries: {
      "func-conformance": packagePath("src/harness/main.ts"),
      daemon: packagePath("src/harness/daemon/main.ts"),
    },
    outDir: join(harnessDir, "bin"),
    external,
  });
  await rm(suites);
  await writeFile(join(harnessDir, "suites.test.js"), 'import "./suites.js";\n');
}

async function writeCatalogue(): Promise<void> {
  await using runner = await openRunner();
  const catalogue = await runner.collect();
  const twice = catalogue.find(({ id }, index) => catalogue.findIndex((other) => other.id === id) !== index);
  if (twice) throw new Error(`two scenarios have the id ${twice.id}`);
  await writeFile(cataloguePath(), JSON.stringify(catalogue, null, 2));
}

await Promise.all(
  [cataloguePath(), harnessDir, referenceDir()].map((path) => rm(path, { recursive: true, force: true })),
);
await mkdir(harnessDir, { recursive: true });
await packMiddleware(packagePath("dist", "middleware"));
await Promise.all([bundleReference(referenceDir()), bundleHarness()]);
await writeCatalogue();
