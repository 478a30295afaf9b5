import { createReadStream, createWriteStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { RegistryClient } from "../oci/client.ts";
import { type Image, readImage } from "../oci/images.ts";
import { type Descriptor, digestOf } from "../oci/model.ts";
import { type ImageReference, parseImageReference } from "../oci/reference.ts";
import { despiteRegistry } from "./registry-retry.ts";
import { commit, inspect, keepText, stagingDir } from "./tools/cache.ts";

export interface ImageCache {
  client: RegistryClient;
  cacheDir: string;
  architecture: string;
  signal: AbortSignal;
}

type Description = Pick<Image, "digest" | "manifest" | "config">;

const WEEK_MS = 7 * 24 * 3600_000;

/**
 * An image whose layers are downloaded once, when they are first opened. With `remember`, its tag is looked up once in
 * `freshMs`, and the old answer serves for as long as the registry gives none.
 */
export async function cachedImage(
  cache: ImageCache,
  name: string,
  remember: boolean,
  freshMs = WEEK_MS,
): Promise<Image> {
  const reference = parseImageReference(name);
  const described = await (remember ? remembered(cache, name, freshMs) : lookUp(cache, name));
  const layers = described.manifest.layers.map((layer, at) => ({
    ...layer,
    diffId: described.config.rootfs.diff_ids?.[at] ?? "",
    origin: reference,
    open: () => openLayer(cache, reference, layer),
  }));
  return { ...described, reference, layers };
}

async function lookUp({ client, architecture, signal }: ImageCache, name: string): Promise<Description> {
  const read = (): Promise<Image> => readImage(client, name, { os: "linux", architecture });
  const { digest, manifest, config } = await despiteRegistry(read, signal);
  return { digest, manifest, config };
}

async function remembered(cache: ImageCache, name: string, freshMs: number): Promise<Description> {
  const path = pathOf(cache, "names", digestOf(`${name} ${cache.architecture}`));
  const kept = (await inspect(path)) === "intact" ? JSON.parse(await readFile(path, "utf8")) : undefined;
  if (kept && Date.now() - (await stat(path)).mtimeMs < freshMs) return kept;
  try {
    const found = await lookUp(cache, name);
    await keepText(cache.cacheDir, path, JSON.stringify(found));
    return found;
  } catch (error) {
    if (!kept || cache.signal.aborted) throw error;
    return kept;
  }
}

async function openLayer(cache: ImageCache, from: ImageReference, layer: Descriptor): Promise<Readable> {
  const path = pathOf(cache, "layers", layer.digest);
  if ((await inspect(path)) !== "intact") {
    await using staging = await stagingDir(cache.cacheDir);
    const staged = join(staging.path, "layer");
    await pipeline(await cache.client.openBlob(from, layer), createWriteStream(staged));
    await commit(staged, path);
  }
  return createReadStream(path);
}

function pathOf({ cacheDir }: ImageCache, kind: string, digest: string): string {
  return join(cacheDir, "images", kind, digest.replace(":", "-"));
}
