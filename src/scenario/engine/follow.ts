import { functions } from "../../contract/function-api.ts";
import type { KubeClient } from "../../kube/client.ts";
import { events, type KubeEvent } from "../../kube/core.ts";
import { type Change, Informer } from "../../kube/informer.ts";
import { knativeServices } from "../../kube/knative.ts";
import type { Condition, KubeObject, Resource } from "../../kube/objects.ts";
import { pipelineRuns } from "../../kube/tekton.ts";
import { describeCondition } from "./entries.ts";
import type { Timeline } from "./timeline.ts";

export type WithConditions = KubeObject & { status?: { conditions?: Condition[] } };

/** Puts every version of a namespace's Functions, Services, PipelineRuns and Events on the timeline. */
export function followObjects(kube: KubeClient, namespace: string, timeline: Timeline): Informer<KubeObject>[] {
  const onChange = (change: Change<WithConditions>): void => record(change, timeline);
  return [functions, knativeServices, pipelineRuns, events].map(
    (resource: Resource) => new Informer(kube, resource, { namespace, watchSeconds: 600, onChange }),
  );
}

function record(change: Change<WithConditions>, timeline: Timeline): void {
  timeline.recordChange(change);
  const { type, object, previous } = change;
  if (object.kind === events.kind) {
    const { involvedObject: about, reason, message = "", type: severity } = object as KubeEvent;
    const summary = `${about.kind} ${about.name}: ${reason}: ${message}`;
    if (type !== "deleted") timeline.note("event", summary, { problem: severity === "Warning" });
    return;
  }
  const name = `${object.kind} ${object.metadata.name}`;
  if (type !== "modified") timeline.note("condition", `${name} ${type === "added" ? "created" : "deleted"}`);
  if (type === "deleted") return;
  const before = new Set(previous?.status?.conditions?.map(describeCondition));
  for (const condition of object.status?.conditions ?? []) {
    const text = describeCondition(condition);
    if (!before.has(text)) timeline.note("condition", `${name}: ${text}`, { problem: condition.status === "False" });
  }
}
