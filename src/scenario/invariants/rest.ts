import { FUNCTION_NAME_LABEL } from "../../contract/deployers.ts";
import { Failure, type Owner } from "../../contract/failure.ts";
import { currentCondition, type FunctionObject, functions } from "../../contract/function-api.ts";
import { intentOf } from "../../contract/function-schemas.ts";
import { followedKinds } from "../../contract/kinds.ts";
import { knativeServices } from "../../kube/knative.ts";
import { conditionOf, keyOf, type ObjectRef } from "../../kube/objects.ts";
import type { Violation } from "../../verdict/results.ts";
import { ownerAmong } from "../engine/blame.ts";
import { REACTION_SECONDS } from "../engine/rest.ts";
import { type Evidence, type Invariant, violation } from "./invariant.ts";

const idleOnceSettled: Invariant = {
  id: "idle-once-settled",
  title: "Once every Function is Ready, the subjects come to rest: no loop of writes, clones or builds goes on",
  level: "should",
  harm: "wrong-result",
  reach: "scenario",
  basis: "expected",
  source: "Kubernetes API conventions: a controller converges, and does nothing while spec and state agree",
  judges: ["operator"],
  applies: (evidence) => {
    const { live } = evidence.session.record.latest(functions);
    return (
      evidence.completed &&
      live.length > 0 &&
      live.every((object) => currentCondition(object, "Ready")?.status === "True")
    );
  },
  check: async ({ session, fixtures }) =>
    session.activity.isStillAtRest()
      ? []
      : missesOf("the subjects' work", "operator", () => fixtures.timeline.settled(REACTION_SECONDS)),
};

/** Turns a wait that fails into a violation. */
async function missesOf(place: string, owner: Owner, watch: () => Promise<unknown>): Promise<Violation[]> {
  try {
    await watch();
    return [];
  } catch (error) {
    if (!(error instanceof Failure) || (error.details.kind ?? "miss") !== "miss") throw error;
    return [violation(place, owner, error.message, { ...error.details, step: undefined })];
  }
}

const workloadOf = ({ metadata, status }: FunctionObject): ObjectRef => ({
  namespace: metadata.namespace,
  name: status?.name || metadata.name,
});

/** The functions that a subject was asked to remove, and that nobody has asked for again. */
function removed(evidence: Evidence): ObjectRef[] {
  const { session, fixtures } = evidence;
  const { live, deleted } = evidence.session.record.latest(functions);
  const wasDeployed = ({ metadata }: FunctionObject): boolean =>
    session.record
      .changes(functions)
      .some(({ object }) => object.metadata.uid === metadata.uid && conditionOf(object, "Deployed")?.status === "True");
  const owns = fixtures.environment.has("operator:first-deploy");
  const byOperator = deleted
    .filter((object) => owns && intentOf(object).owner === "operator" && wasDeployed(object))
    .map(workloadOf);

  const services = evidence.session.record.latest(knativeServices);
  const deletes = fixtures.cli.calls.filter(([command]) => command === "delete" || command === "rm");
  // `--all false` asks for things to be left.
  const isPlain = deletes.length > 0 && !deletes.flat().some((arg) => /^(-a|--all)/.test(arg));
  const byCli = session.record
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
    evidence.completed && evidence.fixtures.environment.has("env:garbage-collection") && removed(evidence).length > 0,
  check: async (evidence) => {
    const { cluster } = evidence.fixtures;
    const kinds = followedKinds.filter(({ ofFunction }) => ofFunction);
    const misses = removed(evidence).flatMap(({ namespace, name }) =>
      kinds.map(({ resource }) => {
        const selection = { namespace, labelSelector: `${FUNCTION_NAME_LABEL}=${name}`, silenceSeconds: 20 };
        const wanted = `every ${resource.kind} of the removed function go`;
        const owner = ownerAmong(evidence.definition.judges);
        return missesOf(resource.kind, owner, () =>
          cluster.untilList(resource, wanted, (left) => left.length === 0, selection),
        );
      }),
    );
    return (await Promise.all(misses)).flat();
  },
};

export const restInvariants = [idleOnceSettled, nothingLeftBehind];
