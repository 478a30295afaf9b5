import { spawn } from "node:child_process";
import { once } from "node:events";
import { defaultCacheDir } from "../environments/tools/index.ts";
import type { Env } from "../process/group.ts";
import { packagePath } from "../util/package-root.ts";
import { DaemonClient } from "./client.ts";
import type { DaemonAddress, DaemonLaunch } from "./protocol.ts";
import { keptEnvironments } from "./records.ts";
import { fromWire, type WireError } from "./rpc.ts";

export type Launched = { address: DaemonAddress } | { error: WireError };

/** A daemon and our hold on it. Disposal removes the environment unless it is one that is kept. */
export interface Attachment extends AsyncDisposable {
  daemon: DaemonClient;
}

/**
 * Starts the process that owns an environment. It is a process apart so that it can outlive `env up`, and so that it
 * still cleans up when the command that started it is killed.
 */
export async function launchDaemon(launch: DaemonLaunch, env: Env): Promise<Attachment> {
  const child = spawn(process.execPath, [packagePath("dist", "harness", "bin", "daemon.js")], {
    env,
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const exited = once(child, "exit");
  // If it cannot be sent, the daemon has exited, which is reported below.
  child.send(launch, () => {});
  const [launched] = (await Promise.race([once(child, "message"), exited])) as [Launched | number | null];
  if (typeof launched !== "object" || !launched) throw new Error(`the environment's daemon exited (${launched})`);
  if ("error" in launched) throw fromWire(launched.error);

  const daemon = await DaemonClient.connect(launched.address);
  let kept = false;
  // A failure is for the caller to report; here it only means that there is nothing to keep.
  daemon.call("status").then(
    () => (kept = launch.keep),
    () => {},
  );
  return {
    daemon,
    [Symbol.asyncDispose]: async () => {
      try {
        if (!kept && child.connected) await daemon.call("shutDown");
      } finally {
        daemon[Symbol.dispose]();
        if (child.connected) child.disconnect();
        if (kept) child.unref();
        // A daemon that was killed has left its directory, which this look at the records removes.
        else if ((await exited)[0] !== 0) await keptEnvironments(defaultCacheDir(env));
      }
    },
  };
}

/** Joins an environment that is already up. */
export async function attachDaemon(address: DaemonAddress): Promise<Attachment> {
  const daemon = await DaemonClient.connect(address);
  return { daemon, [Symbol.asyncDispose]: async () => daemon[Symbol.dispose]() };
}
