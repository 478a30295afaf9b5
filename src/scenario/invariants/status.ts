import { Failure } from "../../contract/failure.ts";
import { type FunctionObject, functions } from "../../contract/function-api.ts";
import type { Change } from "../../kube/informer.ts";
import { type Condition, conditionOf } from "../../kube/objects.ts";
import { describeCondition } from "../engine/entries.ts";
import type { Evidence, Invariant } from "./invariant.ts";

type StatusRule = (now: FunctionObject, before: FunctionObject | undefined) => string | undefined;

export const readyBesideFalse: StatusRule = (now) => {
  const unmet = now.status?.conditions?.find(({ status }) => status === "False");
  if (!unmet || conditionOf(now, "Ready")?.status !== "True") return undefined;
  return `Function ${now.metadata.name} was Ready beside ${describeCondition(unmet)}`;
};

export const generationFell: StatusRule = (now, before) => {
  const pairs: [number | undefined, number | undefined][] = [
    [now.status?.observedGeneration, before?.status?.observedGeneration],
    ...conditionPairs(now, before).map(([a, b]): [number | undefined, number | undefined] => [
      a.observedGeneration,
      b.observedGeneration,
    ]),
  ];
  const fall = pairs.find(([after, earlier]) => after !== undefined && earlier !== undefined && after < earlier);
  return fall && `A Function's observedGeneration fell.\n${now.metadata.name}: from ${fall[1]} to ${fall[0]}`;
};

export const timeMovedAlone: StatusRule = (now, before) => {
  const [after, earlier] =
    conditionPairs(now, before).find(
      ([a, b]) => a.status === b.status && a.lastTransitionTime !== b.lastTransitionTime,
    ) ?? [];
  if (!after || !earlier) return undefined;
  const detail = `${after.type} stayed ${after.status}, from ${earlier.lastTransitionTime} to ${after.lastTransitionTime}`;
  return `A condition's lastTransitionTime moved although its status did not.\n${now.metadata.name}: ${detail}`;
};

function conditionPairs(now: FunctionObject, before: FunctionObject | undefined): [Condition, Condition][] {
  return (now.status?.conditions ?? []).flatMap((condition): [Condition, Condition][] => {
    const earlier = conditionOf(before, condition.type);
    return earlier ? [[condition, earlier]] : [];
  });
}

const statusWrites = ({ session }: Evidence): Change<FunctionObject>[] =>
  session.timeline.changes(functions).filter(({ type, object }) => type !== "deleted" && object.status?.conditions);

function onEveryWrite(id: string, title: string, source: string, rule: StatusRule): Invariant {
  return {
    id,
    title,
    level: "should",
    harm: "wrong-result",
    reach: "run",
    basis: "expected",
    source,
    judges: ["operator"],
    applies: (evidence) => statusWrites(evidence).length > 0,
    check: (evidence) => {
      const violation = statusWrites(evidence)
        .map(({ object, previous }) => rule(object, previous))
        .find(Boolean);
      // Which condition shows it first depends on timing, so the rule itself is the cause.
      if (violation) throw new Failure(violation, { cause: id });
    },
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
