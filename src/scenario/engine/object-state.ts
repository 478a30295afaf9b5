// An object's state in words, for the reason of a failed wait.
import type { Condition } from "../../kube/objects.ts";
import { describeCondition, type WithConditions } from "../../record/lines.ts";
import { gistOf } from "./error-line.ts";

/** The false condition nearest to the cause. */
export function unmetCondition(object: WithConditions | undefined): Condition | undefined {
  const unmet = object?.status?.conditions?.filter(({ status }) => status === "False") ?? [];
  return unmet.find(({ type }) => type !== "Ready") ?? unmet[0];
}

export function briefly(condition: Condition): string {
  return describeCondition({ ...condition, message: gistOf(condition.message ?? "") });
}

/** The end of a failure's first line. */
export function causeOf(object: WithConditions | undefined, condition = unmetCondition(object)): string {
  if (!object) return "; it does not exist.";
  return condition ? `; it shows ${briefly(condition).split("\n")[0]}` : ".";
}

/** The same with none of our words, for a signature. */
export function conditionsOf(object: WithConditions | undefined): string {
  const condition = unmetCondition(object);
  return condition ? briefly(condition) : object ? "present" : "absent";
}

export function stateOf(object: WithConditions | undefined): string {
  if (!object) return "it does not exist";
  const { generation, deletionTimestamp, finalizers } = object.metadata;
  const conditions = object.status?.conditions ?? [];
  const observed = observedGeneration(object);
  return [
    ...conditions.map(describeCondition),
    generation === undefined ? "it exists" : `generation ${generation}, observed ${observed ?? "none"}`,
    ...(deletionTimestamp ? [`being deleted, held by ${finalizers?.join(", ") || "no finalizer"}`] : []),
  ].join("\n");
}

function observedGeneration({
  status,
}: {
  status?: WithConditions["status"] & { observedGeneration?: number };
}): number | undefined {
  return status?.observedGeneration ?? status?.conditions?.[0]?.observedGeneration;
}
