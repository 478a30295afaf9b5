import { constants, type Dirent } from "node:fs";
import { copyFile, link, mkdir, readdir, readlink, stat, symlink } from "node:fs/promises";
import { join } from "node:path";
import { hiddenBy } from "../../../oci/whiteouts.ts";
import type { Layer } from "./layers.ts";

const LARGE_PROGRAM_BYTES = 1024 ** 2;

/**
 * Stacks layers, lowest first, into a container's own root. Files are copied, because Node resolves modules from a
 * file's real place. A `node_modules` that one layer supplies is most of an image and needs no such help: it is linked.
 */
export async function assembleRoot(layers: Layer[], root: string): Promise<void> {
  await mkdir(root, { recursive: true });
  const visible = new Map<string, { entry: Dirent; from: Layer[] }>();
  for (const layer of layers) {
    const entries = await readdir(layer.dir, { withFileTypes: true });
    for (const hidden of entries.map(({ name }) => hiddenBy(name))) {
      if (hidden === ".") visible.clear();
      else if (hidden) visible.delete(hidden);
    }
    for (const entry of entries.filter(({ name }) => hiddenBy(name) === undefined)) {
      const below = visible.get(entry.name);
      const merged = entry.isDirectory() && below?.entry.isDirectory() ? below.from : [];
      visible.set(entry.name, { entry, from: [...merged, { ...layer, dir: join(layer.dir, entry.name) }] });
    }
  }

  for (const [name, { entry, from }] of visible) {
    const target = join(root, name);
    const top = from.at(-1) as Layer;
    if (entry.isSymbolicLink()) await symlink(await readlink(top.dir), target);
    else if (!entry.isDirectory()) await placeFile(top.dir, target);
    else if (name === "node_modules" && from.length === 1 && top.selfContained) await symlink(top.dir, target);
    else await assembleRoot(from, target);
  }
}

/** A large program is shared with its layer. Nothing writes into one, and each step of a build would copy 100 MB. */
async function placeFile(source: string, target: string): Promise<void> {
  const { size, mode } = await stat(source);
  if (size >= LARGE_PROGRAM_BYTES && mode & 0o100) await link(source, target);
  else await copyFile(source, target, constants.COPYFILE_FICLONE);
}
