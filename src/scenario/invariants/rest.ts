import { FUNCTION_NAME_LABEL } from "../../contract/deployers.ts";
import { currentCondition, type FunctionObject, functions } from "../../contract/function-api.ts";
import { intentOf } from "../../contract/function-schemas.ts";
import { secrets, volumeClaims } from "../../kube/core.ts";
import { knativeServices } from "../../kube/knative.ts";
import { conditionOf, keyOf, type ObjectRef, type Resource } from "../../kube/objects.ts";
import { pipelineRuns, pipelines } from "../../kube/tekton.ts";
import type { Evidence, Invariant } from "./invariant.ts";

const idleOnceSettled: Invariant = {
  id: "idle-once-settled",
  title: "Once every Function is Ready, there are no more writes, clones or builds",
  level: "should",
  harm: "wrong-result",
  reach: "run",
  basis: "expected",
  source: "Kubernetes API conventions: a controller converges, and does nothing while spec and state agree",
  judges: ["operator"],
  applies: (evidence) => {
    const { live } = evidence.session.timeline.latest(functions);
    return (
      evidence.passed && live.length > 0 && live.every((object) => currentCondition(object, "Ready")?.status === "True")
    );
  },
  check: async ({ session, fixtures }) => {
    if (!session.timeline.isStillAtRest()) await fixtures.timeline.settled();
  },
};

const workloadOf = ({ metadata, status }: FunctionObject): ObjectRef => ({
  namespace: metadata.namespace,
  name: status?.name || metadata.name,
});

/** The functions that a subject was asked to remove, and that nobody has asked for again. */
function removed(evidence: Evidence): ObjectRef[] {
  const { session, fixtures } = evidence;
  const { live, deleted } = evidence.session.timeline.latest(functions);
  const wasDeployed = ({ metadata }: FunctionObject): boolean =>
    session.timeline
      .changes(functions)
      .some(({ object }) => object.metadata.uid === metadata.uid && conditionOf(object, "Deployed")?.status === "True");
  const owns = fixtures.environment.has("operator:first-deploy");
  const byOperator = deleted
    .filter((object) => owns && intentOf(object).owner === "operator" && wasDeployed(object))
    .map(workloadOf);

  const services = evidence.session.timeline.latest(knativeServices);
  const deletes = fixtures.cli.calls.filter(([command]) => command === "delete" || command === "rm");
  // `--all false` asks for things to be left.
  const isPlain = deletes.length > 0 && !deletes.flat().some((arg) => /^(-a|--all)/.test(arg));
  const byCli = session.timeline
    .from("api")
    .filter(
      ({ verb, resource, group, status }) =>
        verb === "delete" && `${resource}.${group}` === "services.serving.knative.dev" && status < 300,
    )
    .map(({ scope, name = "" }) => ({ namespace: scope, name }))
    .filter((ref) => isPlain && !services.live.some(({ metadata }) => keyOf(metadata) === keyOf(ref)));

  const wanted = new Set(
    live
      .filter((object) => intentOf(object).owner === "operator")
      .map(workloadOf)
      .map(keyOf),
  );
  return [...byOperator, ...byCli].filter((ref) => !wanted.has(keyOf(ref)));
}

const nothingLeftBehind: Invariant = {
  id: "nothing-left-behind",
  title: "A function that is removed leaves no Service, build, volume or Secret behind",
  level: "should",
  harm: "wrong-result",
  reach: "run",
  basis: "documented",
  source: "knative/func v1.22.2, docs/reference/func_delete.md: --all deletes all resources created for a function",
  judges: ["cli", "operator"],
  applies: (evidence) =>
    evidence.passed && evidence.fixtures.environment.has("env:garbage-collection") && removed(evidence).length > 0,
  check: async (evidence) => {
    const kinds: Resource[] = [knativeServices, pipelineRuns, pipelines, secrets, volumeClaims];
    await Promise.all(
      removed(evidence).flatMap(({ namespace, name }) =>
        kinds.map((resource) => {
          const selection = { namespace, labelSelector: `${FUNCTION_NAME_LABEL}=${name}`, silenceSeconds: 20 };
          const wanted = `every ${resource.kind} of the removed function go`;
          return evidence.fixtures.cluster.untilList(resource, wanted, (left) => left.length === 0, selection);
        }),
      ),
    );
  },
};

export const restInvariants = [idleOnceSettled, nothingLeftBehind];
