// The embedded environment runs no containers, so it takes the one program out of an image.
import { createReadStream, existsSync } from "node:fs";
import { join, posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { cachedImage } from "../../environments/image-cache.ts";
import { publicClient } from "../../environments/public-registry.ts";
import { despiteRegistry } from "../../environments/registry-retry.ts";
import { imageMirror, inMirror, PUBLIC_REGISTRIES } from "../../environments/settings.ts";
import { commit, inspect, stagingDir } from "../../environments/tools/cache.ts";
import { ensureTools } from "../../environments/tools/index.ts";
import { NoImageForPlatform, RegistryError } from "../../oci/errors.ts";
import type { Image } from "../../oci/images.ts";
import { parseImageReference } from "../../oci/reference.ts";
import type { Env } from "../../process/group.ts";
import { UsageError } from "../../util/errors.ts";
import { copyOutOfImage } from "./image-file.ts";
import { cachePath, type Source } from "./source.ts";

export interface Wanted {
  image: string;
  /** The container's, which replaces the image's entry point. */
  command?: string[] | undefined;
  /** An image of the user's may need their login, and may have been rebuilt a minute ago. */
  isUsers?: boolean;
  /** Of the file on this machine. */
  name?: string;
}

export interface ImageProgram {
  file: string;
  /** The image's. */
  digest: string;
}

/** The program needs a container, or another kind of machine. */
export class CannotRunHere extends UsageError {
  constructor(image: string, why: string) {
    super(`the program of ${image} cannot run on this machine: ${why}. Use --env kind, which runs the image`);
  }
}

/** Upstream moves its tags, so one is looked up again after an hour. */
const TAG_MS = 3600_000;

/** As on kind, a mirror stands for the public registries only. */
export function pulledFrom(image: string, env: Env): string {
  return PUBLIC_REGISTRIES.includes(parseImageReference(image).host) ? inMirror(image, imageMirror(env)) : image;
}

/** The program that a container of the image would start. All that is downloaded is checked against its digest. */
export async function fetchProgram(source: Source, wanted: Wanted): Promise<ImageProgram> {
  const { os } = source.platform;
  if (os !== "linux") throw new CannotRunHere(wanted.image, `it is for Linux, and this is ${os}`);
  try {
    return await pull(source, wanted).catch(async (error) => {
      if (!wanted.isUsers || !(error instanceof RegistryError) || error.kind !== "authorization") throw error;
      // It is crane that reads the user's logins, and embedded has no other need to fetch it.
      return pull(source, wanted, (await ensureTools(["crane"], source)).crane);
    });
  } catch (cause) {
    if (!(cause instanceof RegistryError)) throw cause;
    const image = pulledFrom(wanted.image, source.env);
    if (cause instanceof NoImageForPlatform) throw new CannotRunHere(image, cause.message);
    const advice = {
      "not-found":
        "Check the tag. On embedded it has to be in a registry; --env kind also takes one from Docker or Podman",
      authorization: `Check the name, or log in with \`docker login ${cause.host}\``,
    }[cause.kind as string];
    if (wanted.isUsers && advice) throw new UsageError(`cannot pull ${image}: ${cause.message}. ${advice}`);
    throw new Error(`cannot pull ${image}`, { cause });
  }
}

async function pull(
  source: Source,
  { image: name, command, isUsers, name: fileName = "program" }: Wanted,
  crane?: string,
): Promise<ImageProgram> {
  const { arch } = source.platform;
  using client = await publicClient({ ...source, crane });
  const cache = { ...source, client, architecture: arch };
  // What a digest names never changes.
  const isFixed = parseImageReference(name).digest !== undefined;
  const image = await cachedImage(
    cache,
    pulledFrom(name, source.env),
    isFixed || !isUsers,
    isFixed ? Infinity : TAG_MS,
  );
  const { architecture } = image.config;
  if (architecture !== arch) throw new CannotRunHere(name, `it is for ${architecture}, and this is ${arch}`);

  const paths = placesOf(name, image, command);
  const file = cachePath(source, JSON.stringify([image.digest, arch, paths]), fileName);
  if ((await inspect(file)) !== "intact") {
    await using staging = await stagingDir(source.cacheDir);
    const staged = join(staging.path, "program");
    const copy = async (): Promise<boolean> => {
      for (const path of paths) if (await copyOutOfImage(image.layers, path, staged)) return true;
      return false;
    };
    if (!(await despiteRegistry(copy, source.signal))) {
      throw new (isUsers ? UsageError : Error)(`${name} holds no program ${paths.join(" or ")}`);
    }
    await commit(staged, file);
  }
  const loader = await loaderOf(file);
  if (loader && !existsSync(loader)) throw new CannotRunHere(name, `it needs ${loader}`);
  return { file, digest: image.digest };
}

/** Where a container runtime would look for the program. */
function placesOf(name: string, { config: { config = {} } }: Image, command: string[] | undefined): string[] {
  const words = [command, config.Entrypoint, config.Cmd].find((some) => some?.length) ?? [];
  const [program, next = "-"] = words;
  if (!program) throw new UsageError(`${name} has no entry point, and the manifest's container has no command`);
  if (!next.startsWith("-")) throw new CannotRunHere(name, `"${words.join(" ")}" is more than a program and its flags`);
  if (program.includes("/")) return [posix.resolve("/", config.WorkingDir ?? "", program)];
  const path = config.Env?.findLast((entry) => entry.startsWith("PATH="))?.slice("PATH=".length);
  return (path ?? "/usr/local/bin:/usr/bin:/bin").split(":").map((dir) => posix.resolve("/", dir, program));
}

/** What the kernel runs a script or a dynamically linked program with. A static one, as Go builds, needs nothing. */
async function loaderOf(file: string): Promise<string | undefined> {
  const start = (await buffer(createReadStream(file, { end: 4095 }))).toString("latin1");
  return (/^#! *(\/\S+)/.exec(start) ?? /(\/lib[\w/]*\/ld-[\w.-]+)\0/.exec(start))?.[1];
}
