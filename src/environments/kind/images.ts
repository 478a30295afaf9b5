import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { formatImageReference, parseImageReference } from "../../oci/reference.ts";
import { messageOf } from "../../process/errors.ts";
import { runOrThrow } from "../../process/group.ts";
import type { EnvironmentInfo } from "../environment.ts";
import type { Project } from "../services.ts";
import { sideBySide } from "../steps.ts";
import { type Engine, engineHas, engineRun } from "./engine.ts";
import type { KindSettings } from "./settings.ts";

export interface CopyOptions {
  crane: string;
  engine: Engine;
  settings: KindSettings;
  system: Project;
  dir: string;
  signal: AbortSignal;
}

/** Copies the base images into the local registry, so that no build depends on a public one or its rate limit. */
export async function copyBaseImages(options: CopyOptions): Promise<EnvironmentInfo["images"]> {
  const { engine, settings, system } = options;
  const config = join(options.dir, "crane");
  await mkdir(config);
  const auth = Buffer.from(`${system.unrecorded.username}:${system.unrecorded.password}`).toString("base64");
  await writeFile(join(config, "config.json"), JSON.stringify({ auths: { [system.host]: { auth } } }), { mode: 0o600 });

  // crane rather than src/oci, because it honours HTTPS_PROXY.
  const copy = async (source: string, name: string, signal: AbortSignal): Promise<string> => {
    const target = `${system.prefix}/${name}:base`;
    const plain = settings.mirror?.protocol === "http:" && parseImageReference(source).host === settings.mirror.host;
    const args = ["copy", `--platform=linux/${engine.architecture}`, `--insecure=${plain}`, source, target];
    const env = { ...engine.env, HOME: config, DOCKER_CONFIG: config };
    await runOrThrow(options.crane, args, { env, signal });
    return target;
  };
  const [node, tools] = await sideBySide(options.signal, [
    (signal) => copy(settings.baseImages.node, "node", signal),
    (signal) => copy(settings.baseImages.tools, "tools", signal),
  ]);
  return { node, tools };
}

// `kind load` imports every platform, and fails when the engine has pulled only one of them.
const LOAD = `"$0" save "$1" | "$0" exec -i "$2" ctr --namespace=k8s.io images import --digests -`;

/** Loads an image from the engine, or else has the nodes pull it, and confirms that each node has it. */
export async function provideImage(engine: Engine, nodes: string[], image: string, outer: AbortSignal): Promise<void> {
  const reference = parseImageReference(image);
  const name = formatImageReference({ ...reference, tag: reference.tag ?? (reference.digest ? undefined : "latest") });
  // A saved image loses its digest, so one that is named by digest has to be pulled.
  const local = !reference.digest && (await engineHas(engine, name, outer));

  const provide = async (node: string, signal: AbortSignal): Promise<void> => {
    try {
      if (local) await runOrThrow("/bin/sh", ["-c", LOAD, engine.file, name, node], { env: engine.env, signal });
      else await engineRun(engine, ["exec", node, "crictl", "pull", name], signal);
      // The runtime learns of an import from an event, a moment after it.
      const confirm =
        'for _ in 1 2 3 4 5 6 7 8 9; do crictl inspecti "$0" >/dev/null 2>&1 && exit; sleep 1; done; exit 1';
      await engineRun(engine, ["exec", node, "sh", "-c", confirm, name], signal);
    } catch (error) {
      signal.throwIfAborted();
      const what = local
        ? `${image} could not be loaded from ${engine.name} into node ${node}`
        : `${engine.name} has no image ${image} to load, and node ${node} cannot pull it. Check the tag, or build it first`;
      throw new Error(`${what}.\n${messageOf(error).split("\n").at(-1)}`);
    }
  };
  await sideBySide(
    outer,
    nodes.map((node) => (signal) => provide(node, signal)),
  );
}
