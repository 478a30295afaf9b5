import { type FunctionObject, functions } from "../../contract/function-api.ts";
import type { Change } from "../../kube/informer.ts";
import { type Condition, conditionOf } from "../../kube/objects.ts";
import { describeCondition } from "../../record/lines.ts";
import { type Evidence, type Invariant, violation } from "./invariant.ts";

/** What is wrong with one write of a status, by the condition or field in which it shows. */
type StatusRule = (now: FunctionObject, before: FunctionObject | undefined) => { place: string; reason: string }[];

export const readyBesideFalse: StatusRule = (now) => {
  if (conditionOf(now, "Ready")?.status !== "True") return [];
  return (now.status?.conditions ?? [])
    .filter(({ status }) => status === "False")
    .map((unmet) => ({
      place: unmet.type,
      reason: `Function ${now.metadata.name} was Ready beside ${describeCondition(unmet)}`,
    }));
};

export const generationFell: StatusRule = (now, before) =>
  [
    { place: "status", after: now.status?.observedGeneration, earlier: before?.status?.observedGeneration },
    ...conditionPairs(now, before).map(([a, b]) => ({
      place: a.type,
      after: a.observedGeneration,
      earlier: b.observedGeneration,
    })),
  ]
    .filter(({ after, earlier }) => after !== undefined && earlier !== undefined && after < earlier)
    .map(({ place, after, earlier }) => ({
      place,
      reason: `The observedGeneration of ${place} fell from ${earlier} to ${after}.`,
    }));

export const timeMovedAlone: StatusRule = (now, before) => {
  const moved = conditionPairs(now, before).filter(
    ([a, b]) => a.status === b.status && a.lastTransitionTime !== b.lastTransitionTime,
  );
  const details = moved.map(
    ([a, b]) => `${a.type} stayed ${a.status}, from ${b.lastTransitionTime} to ${a.lastTransitionTime}`,
  );
  // It takes a pass in another second to show, so which conditions do is chance. They are one place.
  const reason = ["A condition's lastTransitionTime moved although its status did not.", ...details].join("\n");
  return moved.length > 0 ? [{ place: "status.conditions", reason }] : [];
};

function conditionPairs(now: FunctionObject, before: FunctionObject | undefined): [Condition, Condition][] {
  return (now.status?.conditions ?? []).flatMap((condition): [Condition, Condition][] => {
    const earlier = conditionOf(before, condition.type);
    return earlier ? [[condition, earlier]] : [];
  });
}

const statusWrites = ({ session }: Evidence): Change<FunctionObject>[] =>
  session.record.changes(functions).filter(({ type, object }) => type !== "deleted" && object.status?.conditions);

function onEveryWrite(id: string, title: string, source: string, rule: StatusRule): Invariant {
  return {
    id,
    title,
    level: "should",
    harm: "wrong-result",
    reach: "chance",
    basis: "expected",
    source,
    judges: ["operator"],
    applies: (evidence) => statusWrites(evidence).length > 0,
    check: (evidence) =>
      statusWrites(evidence)
        .flatMap(({ object, previous }) => rule(object, previous))
        .map(({ place, reason }) => violation(place, "operator", reason, { cause: id })),
  };
}

export const statusInvariants = [
  onEveryWrite(
    "ready-means-all-true",
    "Ready is never true beside a false condition",
    "func-operator v0.3.2, docs/architecture.md: Ready sums up the other conditions",
    readyBesideFalse,
  ),
  onEveryWrite(
    "observed-generation-never-falls",
    "observedGeneration never falls",
    "Kubernetes API conventions, on observedGeneration",
    generationFell,
  ),
  onEveryWrite(
    "transition-time-follows-status",
    "lastTransitionTime moves only with the status",
    "Kubernetes API conventions, on lastTransitionTime",
    timeMovedAlone,
  ),
];
