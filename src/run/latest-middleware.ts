import { type RuntimeName, runtimeNames, USUAL_RUNTIME } from "../contract/runtimes.ts";
import type { DaemonClient } from "../daemon/client.ts";
import { attempt, type Body } from "../scenario/engine/attempt.ts";
import { connect, type RunContext } from "../scenario/engine/connection.ts";
import { define } from "../scenario/engine/definition.ts";
import { withLatestMiddleware } from "../subjects/features.ts";
import type { Subjects } from "../subjects/subjects.ts";

const PROBE = define("probe", "probe-latest-middleware", {
  title: "The operator says which middleware it would move an outdated function to",
  level: "should",
  needs: ["operator:status-details", "operator:auto-update"],
});

/** The run's subjects, with what the operator says of each runtime that the run can use. */
export async function learnLatestMiddleware(run: RunContext, daemon: DaemonClient): Promise<Subjects> {
  const own = run.subjects.runtime ?? USUAL_RUNTIME;
  const byRuntime = { ...run.subjects.byRuntime };
  let { subjects } = run;
  const learn = async (runtime: RuntimeName): Promise<void> => {
    const { whyUnavailable } = byRuntime[runtime];
    const isUsed = runtime === own || (!run.subjects.runtime && !whyUnavailable["operator:builds"]);
    const latest = isUsed && whyUnavailable["operator:latest-middleware"] && (await ask(run, daemon, runtime));
    if (!latest) return;
    byRuntime[runtime] = withLatestMiddleware(byRuntime[runtime], latest);
    if (runtime === own) subjects = withLatestMiddleware(subjects, latest);
  };
  await Promise.all(runtimeNames.map(learn));
  return { ...subjects, byRuntime };
}

/** Asks an operator whose CLI is out of reach, by showing it a function that is outdated and may not be rebuilt. */
async function ask(run: RunContext, daemon: DaemonClient, runtime: RuntimeName): Promise<string | undefined> {
  let latest: string | undefined;
  const body: Body = async ({ functions }) => {
    const outdated = await functions.deployed({ middleware: "0.0.1" });
    const resource = await functions.manage(outdated, { autoUpdate: false });
    const { status } = await resource.until("name a middleware", (seen) => seen.status?.middleware?.available);
    latest = status?.middleware?.available;
  };
  await using connection = connect(run, daemon);
  const { checks } = (await attempt({ ...PROBE, runtimes: [runtime] }, body, connection)).attempt;
  // Without a version its scenarios would be skipped, and nothing would say that the operator does not run.
  const isDown = checks.some(({ failure }) => failure?.kind === "not-started" || failure?.kind === "down");
  return latest ?? (isDown ? run.subjects.byRuntime[runtime].latestMiddleware.cli : undefined);
}
