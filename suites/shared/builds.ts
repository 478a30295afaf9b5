// Waits for a function's builds, and claims about them.
import {
  conditionOf,
  currentCondition,
  expect,
  type Fixtures,
  type FunctionResource,
  type PipelineRun,
  type Published,
  pipelineRuns,
  pods,
  roleBindings,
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

/** Longer than func sleeps between creating a PipelineRun and looking for it. */
export const LOOKS_WITHIN_SECONDS = 3;

/**
 * Waits until whoever started a held build has begun to follow it, since a build may reach its push first. One that was
 * watching all along makes no new request, and only comes to rest.
 */
export async function buildFollowed({ timeline }: Pick<Fixtures, "timeline">): Promise<void> {
  let createdAt = Infinity;
  const read = timeline.sees("a read of the PipelineRun", (entry) => {
    if (entry.source !== "api" || entry.resource !== "pipelineruns") return false;
    if (entry.verb === "create") createdAt = Math.min(createdAt, entry.time);
    return ["get", "list", "watch"].includes(entry.verb) && entry.time > createdAt;
  });
  await Promise.race([read, timeline.settled(LOOKS_WITHIN_SECONDS)]);
}

/** Waits until the garbage collector has taken the RoleBindings that only a deleted object owned. */
export async function rightsCollected({ cluster, environment }: Fixtures, uid: string): Promise<void> {
  if (!environment.has("env:garbage-collection")) return;
  await cluster.untilList(roleBindings, "the RoleBindings of a deleted Function go", (all) =>
    all.every(({ metadata: { ownerReferences: owners = [] } }) => !owners[0] || owners.some((one) => one.uid !== uid)),
  );
}

/** Deletes builds that a check has already found to be too many, so that they race with nothing after it. */
export async function dropBuilds({ cluster, environment }: Fixtures, keep: "the newest" | "none"): Promise<void> {
  const running = (await cluster.list(pipelineRuns)).filter(isRunning).map(({ metadata }) => metadata.name);
  const added = cluster
    .history(pipelineRuns)
    .flatMap(({ type, object }) => (type === "added" ? object.metadata.name : []));
  const kept = keep === "none" ? undefined : added.findLast((name) => running.includes(name));
  for (const name of running.filter((other) => other !== kept)) {
    await cluster.delete(pipelineRuns, name);
    if (!environment.has("env:garbage-collection")) continue;
    const labelSelector = `tekton.dev/pipelineRun=${name}`;
    await cluster.untilList(pods, "the Pods of a deleted build go", (left) => left.length === 0, { labelSelector });
  }
}

/** Waits, through failures, until an outdated function has been rebuilt and serves. */
export async function rebuiltDespiteFailures(
  fixtures: Fixtures,
  { workload, namespace }: Published,
  resource: FunctionResource,
): Promise<void> {
  await resource.reaches("MiddlewareUpToDate", { reason: "UpToDate", recovering: true });
  await buildsEnded(fixtures, namespace);
  await workload.ready();
  // Whether its last pass met a rollout is chance. `status-ready-after-rollout` decides that race, and judges it.
  if (currentCondition(await resource.read(), "ServiceReady")?.reason === "ServiceReadyUnknown")
    await resource.patch({ metadata: { annotations: { "functions.knative.dev/look-again": "true" } } });
  await resource.reaches("Ready", { recovering: true });
}
