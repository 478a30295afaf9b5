import { execa } from "execa";
import type { Engine } from "./engine.ts";

/** kind puts the first on its nodes, and the environment puts the second on its other containers. */
export const NODE_LABEL = "io.x-k8s.kind.cluster";
export const CONTAINER_LABEL = "dev.func-conformance.cluster";

// It sweeps twice because the engine may still be creating a container for a client that was just killed.
const SCRIPT = `trap '' HUP INT TERM PIPE
engine=$1; shift
list() { for label in "$@"; do "$engine" ps --all --quiet --filter "label=$label" || return; done; }
sweep() { ids=$(list "$@") && { [ -z "$ids" ] || "$engine" rm --force --volumes $ids; }; }
read _
sweep "$@"; sleep 1; sweep "$@"
left=$(list "$@") && [ -z "$left" ]`;

/**
 * Removes one cluster's containers on disposal. The work is done by a process that waits for its input to close, so it
 * also happens when this process is killed. The cluster's name must be unique.
 */
export function startJanitor({ file, env }: Engine, cluster: string): AsyncDisposable {
  const labels = [NODE_LABEL, CONTAINER_LABEL].map((label) => `${label}=${cluster}`);
  const options = { env, extendEnv: false, cwd: "/", detached: true, reject: false, stdout: "ignore" } as const;
  const janitor = execa("/bin/sh", ["-c", SCRIPT, "sh", file, ...labels], options);
  return {
    [Symbol.asyncDispose]: async () => {
      janitor.stdin.end();
      const { failed, stderr } = await janitor;
      if (failed) throw new Error(`containers labelled ${labels.join(" or ")} could not be removed:\n${stderr}`);
    },
  };
}
