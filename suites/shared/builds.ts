// Waits for a function's builds, and claims about them.
import {
  conditionOf,
  expect,
  type Fixtures,
  type FunctionResource,
  type PipelineRun,
  type Published,
  pipelineRuns,
} from "func-conformance";
import { holdBuilds } from "./operator-steps.ts";

const isRunning = (run: PipelineRun): boolean =>
  (conditionOf(run, "Succeeded")?.status ?? "Unknown") === "Unknown" && !run.metadata.deletionTimestamp;

/** Judged from every version that the namespace's PipelineRuns have had. One that is being cancelled does not count. */
export function expectOneBuildAtATime({ cluster }: Fixtures, namespace: string): void {
  const running = new Set<string>();
  let most = 0;
  for (const { type, object } of cluster.history(pipelineRuns)) {
    if (object.metadata.namespace !== namespace) continue;
    if (type !== "deleted" && isRunning(object) && !object.spec.status) running.add(object.metadata.uid);
    else running.delete(object.metadata.uid);
    most = Math.max(most, running.size);
  }
  expect(most, "the most builds that ran at once").toBeLessThanOrEqual(1);
}

export async function buildsEnded({ cluster }: Fixtures, namespace: string): Promise<void> {
  await cluster.untilList(pipelineRuns, "every build end", (runs) => !runs.some(isRunning), { namespace });
}

/** Runs what starts a build, and keeps that build at its last step until the project's faults are replaced. */
export async function midBuild<T>(hello: Published, start: () => Promise<T>): Promise<T> {
  const building = await holdBuilds(hello);
  const started = await start();
  await building();
  return started;
}

/** Waits, through failures, until an outdated function has been rebuilt and serves. */
export async function rebuiltDespiteFailures({ workload }: Published, resource: FunctionResource): Promise<void> {
  await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate", recovering: true });
  await resource.reaches("Ready", { recovering: true });
  await workload.ready();
}
