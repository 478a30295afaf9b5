// Every image that a run of upstream's programs pulls, for a user who fills a mirror.
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { compact, uniq } from "es-toolkit";
import * as z from "zod";
import { toolchains } from "../../contract/runtimes.ts";
import type { EnvironmentKind } from "../../environments/environment.ts";
import { imagesIn, imagesOfReleases, loadReleases } from "../../environments/kind/releases.ts";
import { readSettings } from "../../environments/kind/settings.ts";
import { publicClient } from "../../environments/public-registry.ts";
import { baseImages } from "../../environments/settings.ts";
import type { RegistryClient } from "../../oci/client.ts";
import { RegistryError } from "../../oci/errors.ts";
import { readImage } from "../../oci/images.ts";
import { RELEASED_FUNC_UTILS } from "../func-util.ts";
import { baseImageOf } from "../toolchains.ts";
import { pulledFrom } from "./image-program.ts";
import type { ReleaseName } from "./names.ts";
import { fetchOperator } from "./operator.ts";
import type { Source } from "./source.ts";

// As the tasks of func 1.22 and 1.23 name them.
const GIT_CLONE = "ghcr.io/tektoncd/catalog/upstream/stepactions/git-clone:09f70e6a6485a7d99b01d75610870b13222732e8";
const STEPS = ["docker.io/library/bash:5.1", "quay.io/buildah/stable:v1.31.0"];
const PACK_BUILDERS = ["base", "tiny"].map((size) => `ghcr.io/knative/builder-jammy-${size}:v2`);
const S2I_BUILDERS = ["nodejs-20-minimal", "go-toolset", "python-311"].map(
  (name) => `registry.access.redhat.com/ubi8/${name}:latest`,
);

const builderMetadata = z.object({ stack: z.object({ runImage: z.object({ image: z.string() }) }) });

/** By their public names, whether or not a mirror is set. */
export async function neededImages(
  source: Source,
  kind: EnvironmentKind,
  operator: ReleaseName | undefined,
): Promise<string[]> {
  const unmirrored = { ...source.env, FUNC_CONFORMANCE_IMAGE_MIRROR: undefined };
  const images = [RELEASED_FUNC_UTILS];
  if (operator) images.push((await fetchOperator(source, operator)).image);
  if (kind !== "embedded") {
    const forLocalBuilds = await Promise.all(toolchains.map(([, toolchain]) => baseImageOf(toolchain, source.env)));
    images.push(...Object.values(baseImages(unmirrored)), ...compact(forLocalBuilds), ...(await buildImages(source)));
  }
  if (kind === "kind") {
    const settings = readSettings(unmirrored);
    images.push(settings.nodeImage, settings.registryImage, ...imagesOfReleases(await loadReleases(settings, source)));
  }
  return uniq(images).sort();
}

/** The bundle names its step's image, and a builder its run image. */
async function buildImages({ env, signal }: Source): Promise<string[]> {
  using client = await publicClient({ env, signal });
  const named = await Promise.all([
    ...PACK_BUILDERS.map((name) => runImageOf(client, pulledFrom(name, env))),
    stepImagesOf(client, pulledFrom(GIT_CLONE, env)),
  ]).catch((error) => {
    if (!env.FUNC_CONFORMANCE_IMAGE_MIRROR || !(error instanceof RegistryError && error.status === 404)) throw error;
    const hint = "The mirror lacks an image that names others, so unset FUNC_CONFORMANCE_IMAGE_MIRROR for this list";
    throw new Error(hint, { cause: error });
  });
  return [GIT_CLONE, ...STEPS, ...PACK_BUILDERS, ...S2I_BUILDERS, ...named.flat()];
}

async function runImageOf(client: RegistryClient, builder: string): Promise<string> {
  const label = (await readImage(client, builder)).config.config?.Labels?.["io.buildpacks.builder.metadata"];
  const { data } = builderMetadata.safeParse(JSON.parse(label ?? "{}"));
  if (!data) throw new Error(`${builder} does not name its run image`);
  return data.stack.runImage.image;
}

async function stepImagesOf(client: RegistryClient, bundle: string): Promise<string[]> {
  const { layers } = await readImage(client, bundle);
  const texts = await Promise.all(layers.map(async (layer) => `${gunzipSync(await buffer(await layer.open()))}`));
  return imagesIn(texts.flatMap((text) => text.split(/[\s"']/)));
}
