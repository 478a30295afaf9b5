import { buffer } from "node:stream/consumers";
import type { RegistryClient } from "./client.ts";
import { NoImageForPlatform, RegistryError } from "./errors.ts";
import {
  type Blob,
  blobOf,
  type Descriptor,
  digestOf,
  type ImageConfig,
  type ImageManifest,
  type Layer,
  machinePlatform,
  mediaTypes,
  type Platform,
  type RawManifest,
  type RunConfig,
} from "./model.ts";
import {
  formatImageReference,
  type ImageReference,
  isDigest,
  parseImageReference,
  pinnedReference,
} from "./reference.ts";

/** An image in a registry. Its layers are downloaded when they are opened. */
export interface Image {
  reference: ImageReference;
  /** What the reference resolves to, which is the index if there is one. */
  digest: string;
  /** The manifest for the platform. */
  manifest: ImageManifest;
  config: ImageConfig;
  layers: Layer[];
}

export interface ImageRecipe {
  /** From any registry that the same client can read. Without it, the image starts empty. */
  base?: Image | undefined;
  layers?: Layer[];
  /** `Env` and `Labels` are added to the base's. Other fields replace them, and `Entrypoint` also clears `Cmd`. */
  config?: RunConfig;
  /** Of an image without a base. */
  platform?: Platform | undefined;
  /** The start of 1970 by default, so that the same recipe always has the same digest. */
  created?: Date;
}

export interface Pushed {
  digest: string;
  /** `host/repository@digest`. */
  pinned: string;
}

const MAX_CONFIG_BYTES = 8 * 1024 * 1024;

/** Reads an image's manifest and configuration. The platform chooses from an index; a lone image is taken as it is. */
export async function readImage(
  client: RegistryClient,
  name: string | ImageReference,
  platform: Platform = machinePlatform,
): Promise<Image> {
  const reference = referenceOf(name);
  const invalid = (why: string): RegistryError =>
    new RegistryError("content", reference.host, `${formatImageReference(reference)} ${why}`);

  const top = await client.getManifest(reference);
  let raw = top;
  const { manifests } = parseObject<{ manifests: Descriptor[] }>(top.bytes);
  if (areDescriptors(manifests)) {
    const chosen = manifests.find((entry) => runsOn(entry.platform, platform));
    if (!chosen) {
      const wanted = `${platform.os}/${platform.architecture}`;
      throw new NoImageForPlatform(reference.host, formatImageReference(reference), wanted);
    }
    raw = await client.getManifest({ ...reference, digest: chosen.digest });
  }

  const manifest = parseObject<ImageManifest>(raw.bytes) as ImageManifest;
  if (!areDescriptors(manifest.layers) || !areDescriptors([manifest.config])) throw invalid("is not a container image");
  if (manifest.config.size > MAX_CONFIG_BYTES) throw invalid("has a configuration of more than 8 MiB");
  const config = parseObject<ImageConfig>(
    await buffer(await client.openBlob(reference, manifest.config)),
  ) as ImageConfig;
  const diffIds = config.rootfs?.diff_ids ?? [];
  if (!config.rootfs || diffIds.length !== manifest.layers.length) throw invalid("has an invalid configuration");

  const layers = manifest.layers.map((layer, at) => ({
    ...remoteBlob(client, reference, layer),
    diffId: diffIds[at] ?? "",
  }));
  return { reference, digest: top.digest, manifest, config, layers };
}

/** Pushes a base image with more layers and another configuration. The tag moves last, once all else is there. */
export async function pushImage(
  client: RegistryClient,
  name: string | ImageReference,
  recipe: ImageRecipe,
): Promise<Pushed> {
  const layers = [...(recipe.base?.layers ?? []), ...(recipe.layers ?? [])];
  const config = blobOf(mediaTypes.config, Buffer.from(JSON.stringify(configure(recipe, layers))));
  const manifest: ImageManifest = {
    schemaVersion: 2,
    mediaType: mediaTypes.manifest,
    config: describe(config),
    layers: layers.map(describe),
  };
  const bytes = Buffer.from(JSON.stringify(manifest));
  return push(client, name, { bytes, digest: digestOf(bytes), mediaType: mediaTypes.manifest }, [...layers, config]);
}

/** Copies one manifest and its blobs byte for byte, whether or not they make an image. Resolves with the pinned copy. */
export async function copyManifest(
  from: { client: RegistryClient; name: string },
  to: { client: RegistryClient; name: string },
): Promise<string> {
  const source = parseImageReference(from.name);
  const manifest = await from.client.getManifest(source);
  const { config, layers = [] } = parseObject<ImageManifest>(manifest.bytes);
  const parts = [config, ...layers];
  if (!areDescriptors(parts)) throw new RegistryError("content", source.host, `${from.name} is not a single manifest`);
  const blobs = parts.map((part) => ({ ...part, open: () => from.client.openBlob(source, part) }));
  return (await push(to.client, to.name, manifest, blobs)).pinned;
}

async function push(
  client: RegistryClient,
  name: string | ImageReference,
  manifest: RawManifest,
  blobs: Blob[],
): Promise<Pushed> {
  const target = referenceOf(name);
  const distinct = new Map(blobs.map((blob) => [blob.digest, blob]));
  // No upload is left running behind a failure.
  const results = await Promise.allSettled([...distinct.values()].map((blob) => client.putBlob(target, blob)));
  for (const result of results) if (result.status === "rejected") throw result.reason;
  await client.putManifest(target, manifest);
  return { digest: manifest.digest, pinned: pinnedReference(target, manifest.digest) };
}

function configure(recipe: ImageRecipe, layers: Layer[]): ImageConfig {
  const { base, config = {} } = recipe;
  const { os, architecture, variant } = base?.config ?? recipe.platform ?? machinePlatform;
  const created = (recipe.created ?? new Date(0)).toISOString();
  const inherited = base?.config.config ?? {};
  const env = [...(inherited.Env ?? []), ...(config.Env ?? [])];
  // Every layer needs an entry in the history, including those of a base that has none.
  const history = base?.config.history?.length ? base.config.history : (base?.layers ?? []).map(() => ({ created }));
  return {
    architecture,
    os,
    variant,
    created,
    config: {
      ...inherited,
      ...(config.Entrypoint ? { Cmd: undefined } : {}),
      ...config,
      Env: [...new Map(env.map((entry) => [entry.split("=")[0], entry])).values()],
      Labels: { ...inherited.Labels, ...config.Labels },
    },
    rootfs: { type: "layers", diff_ids: layers.map((layer) => layer.diffId) },
    history: [...history, ...(recipe.layers ?? []).map(() => ({ created }))],
  };
}

function describe({ mediaType, digest, size }: Descriptor): Descriptor {
  return { mediaType: mediaType === mediaTypes.dockerLayer ? mediaTypes.layer : mediaType, digest, size };
}

function remoteBlob(client: RegistryClient, origin: ImageReference, descriptor: Descriptor): Blob {
  return { ...descriptor, origin, open: () => client.openBlob(origin, descriptor) };
}

function referenceOf(name: string | ImageReference): ImageReference {
  return typeof name === "string" ? parseImageReference(name) : name;
}

function runsOn(offered: Platform | undefined, wanted: Platform): boolean {
  const variantFits = !wanted.variant || offered?.variant === wanted.variant;
  return offered?.os === wanted.os && offered.architecture === wanted.architecture && variantFits;
}

/** Anything that is not a JSON object lacks every field, which the caller then reports. */
function parseObject<T>(bytes: Buffer): Partial<T> {
  try {
    return { ...JSON.parse(String(bytes)) };
  } catch {
    return {};
  }
}

/** Digests become parts of URLs and file names, so their form is checked first. */
function areDescriptors(value: unknown): value is Descriptor[] {
  return Array.isArray(value) && value.every((entry) => isDigest(entry?.digest) && Number.isSafeInteger(entry.size));
}
