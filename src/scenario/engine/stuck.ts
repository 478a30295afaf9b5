// States that the cluster will not leave by itself, and that a deploy only waits out.

import { FUNCTION_NAME_LABEL } from "../../contract/deployers.ts";
import { containersOf, imagePullProblem, pullJudge, statusesOf } from "../../environments/image-pull.ts";
import { type ContainerStatus, type Pod, pods } from "../../kube/core.ts";
import { knativeServices } from "../../kube/knative.ts";
import { conditionOf } from "../../kube/objects.ts";
import { conditionsOf } from "./object-state.ts";
import type { Session } from "./session.ts";

export interface Stuck {
  /** A sentence for people, which names the image or the cause. */
  summary: string;
  /** The same for baselines. */
  cause: string;
}

const RESTARTS = 2;

/**
 * Why this function will not come to run, if that has been plain for `ms` in which no subject tried to mend it. What
 * the scenario broke before its last step, or while it injects faults, may be there to be recovered from.
 */
export function findStuck(session: Session, name: string, ms: number): Stuck | undefined {
  const { activity } = session;
  const before = Date.now() - ms;
  if (Math.max(activity.last.step, activity.last.work) > before) return undefined;
  if (activity.faultsMet.length > 0 || activity.isHeld()) return undefined;
  return stuckPod(session, name, before) ?? failedService(session, name);
}

/** Only the newest counts: a later one is an attempt at a cure. A CLI's helper Pod names no function. */
function stuckPod({ record, activity }: Session, name: string, before: number): Stuck | undefined {
  const changes = record.changes(pods);
  const newest = changes.findLast(({ type, time, object: { metadata } }) => {
    const owner = metadata.labels?.[FUNCTION_NAME_LABEL] ?? metadata.labels?.["serving.knative.dev/service"] ?? name;
    return type === "added" && time >= activity.last.step && owner === name;
  });
  const judge = pullJudge();
  const states = changes
    .filter(({ object }) => object.metadata.uid === newest?.object.metadata.uid)
    .map(({ type, time, object }) => {
      const isGoing = type === "deleted" || object.metadata.deletionTimestamp;
      const pull = judge(object);
      const unpulled = pull && { summary: unpulledImage(object) ?? pull.message, cause: `image pull: ${pull.blame}` };
      return { time, stuck: isGoing ? undefined : (unpulled ?? failedStart(object)) };
    });
  const lasting = states.slice(states.findLastIndex(({ stuck }) => !stuck) + 1);
  return lasting.some(({ time }) => time <= before) ? lasting.at(-1)?.stuck : undefined;
}

/** Names an image that the Pod has failed to pull. */
export function unpulledImage(pod: Pod): string | undefined {
  const isIt = (status: ContainerStatus): unknown =>
    imagePullProblem({ ...pod, status: { containerStatuses: [status] } });
  const status = statusesOf(pod).find(isIt);
  if (!status) return undefined;
  const { image = "" } = containersOf(pod.spec).find(({ name }) => name === status.name) ?? {};
  const { reason, message = "" } = status.state?.waiting ?? {};
  // Each layer of a runtime repeats the image's name, and the cause follows the last.
  const cause = message
    .split(image)
    .at(-1)
    ?.replace(/^[":\s]+/, "");
  return `Pod ${pod.metadata.name} cannot pull ${image}: ${cause || reason}`;
}

function failedStart(pod: Pod): Stuck | undefined {
  for (const { name, ready, restartCount = 0, state, lastState } of statusesOf(pod)) {
    const where = `Container ${name} of Pod ${pod.metadata.name}`;
    const { reason, message } = state?.waiting ?? {};
    if (reason === "CreateContainerConfigError") {
      return { summary: `${where} cannot be created: ${message}`, cause: `${reason}: ${message}` };
    }
    const exit = state?.terminated ?? lastState?.terminated;
    if (ready || restartCount < RESTARTS || !exit) continue;
    const summary = `${where} keeps exiting with ${exit.exitCode}. ${exit.message ?? ""}`.trim();
    return { summary, cause: `CrashLoopBackOff: ${exit.exitCode}` };
  }
  return undefined;
}

/** Knative has given up, as on a tag that it cannot resolve. A CLI or a build that runs may yet bring another image. */
function failedService({ record, activity }: Session, name: string): Stuck | undefined {
  const last = record.changes(knativeServices).findLast(({ object }) => object.metadata.name === name);
  if (!last || last.type === "deleted" || last.time < activity.last.step) return undefined;
  if (activity.isCliRunning() || activity.hasBuilds()) return undefined;
  const { object } = last;
  const isCurrent = object.status?.observedGeneration === object.metadata.generation;
  if (!isCurrent || conditionOf(object, "Ready")?.status !== "False") return undefined;
  const cause = `Service ${conditionsOf(object)}`;
  return { summary: `Service ${name} has failed: ${conditionsOf(object)}`, cause };
}
