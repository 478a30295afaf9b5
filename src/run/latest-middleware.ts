import type { DaemonClient } from "../daemon/client.ts";
import { attempt, type Body } from "../scenario/engine/attempt.ts";
import { connect, type RunContext } from "../scenario/engine/connection.ts";
import { define } from "../scenario/engine/definition.ts";

const PROBE = define("probe", "probe-latest-middleware", {
  title: "The operator says which middleware it would move an outdated function to",
  level: "should",
  needs: ["operator:status-details", "operator:auto-update"],
});

/** Asks an operator whose CLI is out of reach, by showing it a function that is outdated and may not be rebuilt. */
export async function askLatestMiddleware(run: RunContext, daemon: DaemonClient): Promise<string | undefined> {
  let latest: string | undefined;
  const body: Body = async ({ functions }) => {
    const outdated = await functions.deployed({ middleware: "0.0.1" });
    const resource = await functions.manage(outdated, { autoUpdate: false });
    const { status } = await resource.until("name a middleware", (seen) => seen.status?.middleware?.available);
    latest = status?.middleware?.available;
  };
  await using connection = connect(run, daemon);
  await attempt(PROBE, body, connection);
  return latest;
}
