import { FUNCTION_NAME_LABEL } from "../../contract/deployers.ts";
import { type FunctionObject, functions } from "../../contract/function-api.ts";
import { secrets, volumeClaims } from "../../kube/core.ts";
import { knativeServices } from "../../kube/knative.ts";
import { conditionOf, type KubeObject, keyOf, type ObjectRef, type Resource } from "../../kube/objects.ts";
import { pipelineRuns, pipelines } from "../../kube/tekton.ts";
import { Failure } from "../failure.ts";
import { currentCondition } from "../scenario/function-resource.ts";
import type { Evidence, Invariant } from "./invariant.ts";

/** The last version of each object that still exists, and of each that was deleted. */
function lastVersions<T extends KubeObject>({ session }: Evidence, resource: Resource<T>): { live: T[]; deleted: T[] } {
  const last = [
    ...new Map(session.history.of(resource).map((change) => [change.object.metadata.uid, change])).values(),
  ];
  const those = (deleted: boolean): T[] =>
    last.filter(({ type }) => (type === "deleted") === deleted).map(({ object }) => object);
  return { live: those(false), deleted: those(true) };
}

/** A failed wait is the violation. Anything else is the harness's own problem. */
async function violationOf(waiting: Promise<unknown>): Promise<string | undefined> {
  try {
    await waiting;
    return undefined;
  } catch (error) {
    if (error instanceof Failure) return error.message;
    throw error;
  }
}

const idleOnceSettled: Invariant = {
  id: "idle-once-settled",
  title: "Once every Function is Ready, there are no more writes, clones or builds",
  level: "should",
  applies: (evidence) => {
    const { live } = lastVersions(evidence, functions);
    return (
      evidence.passed && live.length > 0 && live.every((object) => currentCondition(object, "Ready")?.status === "True")
    );
  },
  check: ({ fixtures }) => violationOf(fixtures.timeline.settled()),
};

const workloadOf = ({ metadata, status }: FunctionObject): ObjectRef => ({
  namespace: metadata.namespace,
  name: status?.name || metadata.name,
});

/** The functions that a subject was asked to remove, and that nobody has asked for again. */
function removed(evidence: Evidence): ObjectRef[] {
  const { session, fixtures } = evidence;
  const { live, deleted } = lastVersions(evidence, functions);
  const wasDeployed = ({ metadata }: FunctionObject): boolean =>
    session.history
      .of(functions)
      .some(({ object }) => object.metadata.uid === metadata.uid && conditionOf(object, "Deployed")?.status === "True");
  const owns = fixtures.environment.has("operator:first-deploy");
  const byOperator = deleted.filter((object) => owns && object.spec.source && wasDeployed(object)).map(workloadOf);

  const services = lastVersions(evidence, knativeServices);
  const deletes = fixtures.cli.calls.filter(([command]) => command === "delete" || command === "rm");
  // `--all false` asks for things to be left.
  const isPlain = deletes.length > 0 && !deletes.flat().some((arg) => /^(-a|--all)/.test(arg));
  const byCli = session.journal
    .from("api")
    .filter(
      ({ verb, resource, group, status }) =>
        verb === "delete" && `${resource}.${group}` === "services.serving.knative.dev" && status < 300,
    )
    .map(({ scope, name = "" }) => ({ namespace: scope, name }))
    .filter((ref) => isPlain && !services.live.some(({ metadata }) => keyOf(metadata) === keyOf(ref)));

  const wanted = new Set(
    live
      .filter(({ spec }) => spec.source)
      .map(workloadOf)
      .map(keyOf),
  );
  return [...byOperator, ...byCli].filter((ref) => !wanted.has(keyOf(ref)));
}

const nothingLeftBehind: Invariant = {
  id: "nothing-left-behind",
  title: "A function that is removed leaves no Service, build, volume or Secret behind",
  level: "should",
  applies: (evidence) =>
    evidence.passed && evidence.fixtures.environment.has("env:garbage-collection") && removed(evidence).length > 0,
  check: async (evidence) => {
    const kinds: Resource[] = [knativeServices, pipelineRuns, pipelines, secrets, volumeClaims];
    const violations = await Promise.all(
      removed(evidence).flatMap(({ namespace, name }) =>
        kinds.map((resource) => {
          const selection = { namespace, labelSelector: `${FUNCTION_NAME_LABEL}=${name}` };
          const wanted = `every ${resource.kind} of the removed function go`;
          return violationOf(
            evidence.fixtures.cluster.untilList(resource, wanted, (left) => left.length === 0, selection),
          );
        }),
      ),
    );
    return violations.find(Boolean);
  },
};

export const restInvariants = [idleOnceSettled, nothingLeftBehind];
