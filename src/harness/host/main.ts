import { once } from "node:events";
import { messageOf } from "../../process/errors.ts";
import { Host } from "./host.ts";
import type { Launched } from "./launch.ts";
import type { HostLaunch } from "./protocol.ts";
import { toWire } from "./rpc.ts";

const reply = (launched: Launched): Promise<unknown> => new Promise((resolve) => process.send?.(launched, resolve));

const [launch] = (await once(process, "message")) as [HostLaunch];
const host = new Host(launch, process.env);
const leave = (): void => void host.close().finally(() => process.exit());

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, leave);
// However the command that started us ended, an environment that nobody asked to keep goes with it.
process.on("disconnect", () => host.kept || leave());
process.on("uncaughtException", (error) => host.fail(`the harness crashed: ${messageOf(error)}\n${error.stack}`));

try {
  await reply({ address: await host.open(leave) });
} catch (error) {
  await reply({ error: toWire(error) });
  leave();
}
