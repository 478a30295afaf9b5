import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, readdir, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { create } from "tar";
import { $ } from "zx";
import { indexArchive } from "../src/oci/layers.ts";
import { packagePath } from "../src/util/package-root.ts";

/**
 * Installs each pinned faas-js-runtime and packs it as an image layer, `<version>.tar.gz`, holding
 * `opt/middleware/node_modules`. The package ships these, so that building a function needs no npm registry.
 */
export async function packMiddleware(outDir: string): Promise<void> {
  await mkdir(outDir, { recursive: true });
  const versions = await readdir(packagePath("fixtures", "middleware"));
  await Promise.all(
    versions.map(async (version) => {
      const file = join(outDir, `${version}.tar.gz`);
      await cp(await layerOf(version), file);
      await indexArchive(file);
    }),
  );
}

async function layerOf(version: string): Promise<string> {
  const pinned = packagePath("fixtures", "middleware", version);
  const lock = await readFile(join(pinned, "package-lock.json"));
  const cache = packagePath("node_modules", ".cache", "middleware");
  const layer = join(cache, `${createHash("sha256").update(lock).digest("hex")}.tar.gz`);
  if (existsSync(layer)) return layer;

  await mkdir(cache, { recursive: true });
  const root = await mkdtemp(join(cache, "install-"));
  try {
    const cwd = join(root, "opt", "middleware");
    await cp(pinned, cwd, { recursive: true });
    // 2.x declares Node 20 at most, but runs on later ones.
    await $({ cwd, quiet: true })`npm ci --prefix ${cwd} --ignore-scripts --engine-strict=false --no-audit --no-fund`;
    const file = join(root, "layer.tar.gz");
    // Sorted and without times, so that the same lock file always gives the same digest.
    const files = (await readdir(root, { recursive: true })).filter((path) => !/\.package-lock\.json$/.test(path));
    await create({ file, cwd: root, gzip: true, portable: true, noMtime: true, noDirRecurse: true }, files.sort());
    await rename(file, layer);
    return layer;
  } finally {
    await rm(root, { recursive: true, force: true });
  }
}
