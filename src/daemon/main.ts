import { messageOf } from "../util/errors.ts";
import { Daemon } from "./daemon.ts";
import type { Launched } from "./launch.ts";
import type { DaemonLaunch } from "./protocol.ts";
import { toWire } from "./rpc.ts";

const reply = (launched: Launched): Promise<unknown> => new Promise((resolve) => process.send?.(launched, resolve));

process.once("message", run);

async function run(launch: DaemonLaunch): Promise<void> {
  const daemon = new Daemon(launch, process.env);
  // What `open` is still making has to exist before it can be removed.
  const leave = (): void =>
    void Promise.allSettled([opened])
      .then(() => daemon.close())
      .finally(() => process.exit());

  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, leave);
  // However the command that started us ended, an environment that nobody asked to keep goes with it.
  process.on("disconnect", () => daemon.kept || leave());
  process.on("uncaughtException", (error) => daemon.fail(`the harness crashed: ${messageOf(error)}\n${error.stack}`));

  const opened = daemon.open(leave);
  // The command may have ended while this process was still loading.
  if (!process.connected) leave();
  try {
    await reply({ address: await opened });
  } catch (error) {
    await reply({ error: toWire(error) });
    leave();
  }
}
