import type { RegistryClient } from "../oci/client.ts";
import { RegistryError } from "../oci/errors.ts";
import { pushImage } from "../oci/images.ts";
import { digestOf } from "../oci/model.ts";
import { parseImageReference } from "../oci/reference.ts";
import type { Env } from "../process/group.ts";
import type { EnvironmentInfo } from "./environment.ts";
import { cachedImage } from "./image-cache.ts";
import { publicClient } from "./public-registry.ts";
import { despiteRegistry } from "./registry-retry.ts";
import type { Project } from "./services.ts";
import { baseImages, defaultBaseImages } from "./settings.ts";
import { sideBySide } from "./steps.ts";
import { projectClient } from "./system-project.ts";

export interface CopyOptions {
  system: Project;
  architecture: string;
  crane: string;
  cacheDir: string;
  env: Env;
  signal: AbortSignal;
}

/** Copies the base images into the run's registry, so that no scenario depends on a public one or its rate limit. */
export async function copyBaseImages(options: CopyOptions): Promise<EnvironmentInfo["images"]> {
  const [node, tools] = await sideBySide(options.signal, [
    (signal) => copy("node", { ...options, signal }),
    (signal) => copy("tools", { ...options, signal }),
  ]);
  return { node, tools };
}

async function copy(name: "node" | "tools", options: CopyOptions): Promise<string> {
  const { system, architecture, env, signal } = options;
  const source = baseImages(env)[name];
  using from = await publicClient(options);
  using to = projectClient(system, signal);
  try {
    // An image that the user names may have been rebuilt a minute ago.
    const base = await cachedImage({ ...options, client: from }, source, source === defaultBaseImages(env)[name]);
    // A tag that comes from the content is never moved under another run, or under a node that has pulled it.
    const target = `${system.prefix}/${name}:base-${digestOf(base.digest + architecture).slice("sha256:".length, 19)}`;
    await despiteRegistry(async () => (await has(to, target)) || pushImage(to, target, { base }), signal);
    return target;
  } catch (cause) {
    signal.throwIfAborted();
    const { host } = parseImageReference(source);
    const refused =
      cause instanceof RegistryError && cause.host !== system.host && [401, 429].includes(cause.status ?? 0);
    const advice = refused ? ` (log in with \`docker login ${host}\`, or set FUNC_CONFORMANCE_IMAGE_MIRROR)` : "";
    throw new Error(`cannot copy ${source} to ${system.prefix}${advice}`, { cause });
  }
}

// Registries differ in what they answer for a repository that is absent or hidden.
async function has(client: RegistryClient, image: string): Promise<boolean> {
  try {
    await client.getManifest(parseImageReference(image));
    return true;
  } catch (error) {
    if (error instanceof RegistryError && [400, 401, 403, 404].includes(error.status ?? 0)) return false;
    throw error;
  }
}
