import { formatImageReference, parseImageReference } from "../../oci/reference.ts";
import { runOrThrow } from "../../process/group.ts";
import { messageOf } from "../../util/errors.ts";
import { sideBySide } from "../steps.ts";
import { type Engine, engineHas, enginePull, engineRun } from "./engine.ts";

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
      else await enginePull(engine, ["exec", node, "crictl", "pull", name], signal);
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
