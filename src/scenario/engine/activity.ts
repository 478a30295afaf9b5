// Whether the subjects have given their answer, or are still at work.
import { knativeDeployer } from "../../contract/deployers.ts";
import { currentCondition, functions } from "../../contract/function-api.ts";
import { type Pod, pods } from "../../kube/core.ts";
import { conditionOf } from "../../kube/objects.ts";
import { pipelineRuns } from "../../kube/tekton.ts";
import type { Session } from "./session.ts";
import type { Timeline } from "./timeline.ts";

/**
 * Whether the operator has concluded on every Function since the scenario's last step, with nothing still under way.
 * A failure is no conclusion, because it is tried again.
 */
export function hasAnswered(timeline: Timeline): boolean {
  const { live } = timeline.latest(functions);
  const hasConcluded = live.every((object) => {
    const ready = currentCondition(object, "Ready");
    return !object.metadata.deletionTimestamp && (ready?.status === "True" || ready?.reason === "NotDeployed");
  });
  const isFresh = live.every(({ metadata }) =>
    timeline.changes(functions).some(({ object, previous, time }) => {
      const isWritten = JSON.stringify(object.status) !== JSON.stringify(previous?.status);
      // A wait has a watch of its own, so what it accepted before a step may reach the timeline after it.
      const isNew = time > timeline.last.step && !timeline.accepted.has(object.metadata.resourceVersion);
      return isNew && object.metadata.uid === metadata.uid && isWritten;
    }),
  );
  const isUnderWay =
    hasBuilds(timeline) || !timeline.latest(knativeDeployer.resource).live.every(knativeDeployer.isServing);
  return live.length > 0 && hasConcluded && isFresh && !isUnderWay && !timeline.isCliRunning();
}

/** Whether a build's Pod is pulling an image or running a step, either of which can be silent for minutes. */
export async function isBuilding({ timeline, kube, namespaces }: Session): Promise<boolean> {
  const isHeld = timeline.from("registry").at(-1)?.status === 0 || timeline.from("git").at(-1)?.status === 0;
  if (!hasBuilds(timeline) || isHeld) return false;
  const found = await Promise.all(
    namespaces.map((namespace) => kube.list(pods, { namespace, labelSelector: "tekton.dev/pipelineRun" })),
  );
  return found.flat().some(isAtWork);
}

export function hasBuilds(timeline: Timeline): boolean {
  const isRunning = (status = "Unknown"): boolean => status === "Unknown";
  return timeline.latest(pipelineRuns).live.some((run) => isRunning(conditionOf(run, "Succeeded")?.status));
}

function isAtWork(pod: Pod): boolean {
  // A Pod that lacks a volume waits for the same reason as one that pulls, but has no sandbox yet.
  if (conditionOf(pod, "PodReadyToStartContainers")?.status === "False") return false;
  return (pod.status?.containerStatuses ?? []).some(
    ({ state }) => state?.running ?? ["ContainerCreating", "PodInitializing"].includes(state?.waiting?.reason ?? ""),
  );
}
