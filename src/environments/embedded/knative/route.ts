import { configurations, type Route, revisions, routes, type TrafficTarget } from "../../../kube/knative.ts";
import { conditionOf } from "../../../kube/objects.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { conditionsOf, met, type State, unknown, unmet, worstOf } from "../controllers/conditions.ts";
import type { Ingress } from "./ingress.ts";
import { serving, sibling } from "./names.ts";

/** Points each Route at ready Revisions. Until all of its targets are ready, traffic stays where it was. */
export function controlRoutes(cluster: Cluster, ingress: Ingress): void {
  const controller = cluster.control(routes, {
    reconcile: async (route) => {
      const targets = (route.spec.traffic ?? []).map((target) => resolveTarget(cluster, route, target));
      const AllTrafficAssigned = worstOf(...targets.map(({ state }) => state));
      const traffic =
        AllTrafficAssigned.status === "True" ? targets.map(({ target }) => target) : route.status?.traffic;
      const url = await ingress.expose(route, traffic ?? []);
      const IngressReady = traffic ? met : unknown("IngressNotConfigured", "Ingress has not yet been reconciled.");
      const Ready = worstOf(AllTrafficAssigned, IngressReady);
      await cluster.writeStatus(routes, route, {
        ...{ url, address: { url }, traffic },
        observedGeneration: route.metadata.generation,
        conditions: conditionsOf(route.status?.conditions, { AllTrafficAssigned, IngressReady, Ready }),
      });
    },
  });
  cluster.on(configurations, ({ object }) => controller.enqueue(object.metadata));
  cluster.on(revisions, ({ object: { metadata } }) => {
    controller.enqueue(sibling(metadata, metadata.labels?.[serving.configuration]));
  });
}

function resolveTarget(
  cluster: Cluster,
  { metadata }: Route,
  { configurationName, ...wanted }: TrafficTarget,
): { target: TrafficTarget; state: State } {
  const missing = (status: string | undefined, failed: string, waiting: string): State =>
    status === "False" ? unmet("RevisionMissing", failed) : unknown("RevisionMissing", waiting);

  if (configurationName === undefined) {
    const revision = cluster.cache(revisions).get(sibling(metadata, wanted.revisionName));
    const status = revision ? conditionOf(revision, "Ready")?.status : "False";
    const subject = `Revision "${wanted.revisionName}"`;
    const failed = `${subject} ${revision ? "failed to become ready" : "referenced in traffic not found"}.`;
    return { target: wanted, state: status === "True" ? met : missing(status, failed, `${subject} is not yet ready.`) };
  }
  const configuration = cluster.cache(configurations).get(sibling(metadata, configurationName));
  const revisionName = configuration?.status?.latestReadyRevisionName;
  const subject = `Configuration "${configurationName}"`;
  const state = missing(
    conditionOf(configuration, "Ready")?.status,
    `${subject} does not have any ready Revision.`,
    `${subject} is waiting for a Revision to become ready.`,
  );
  return { target: { ...wanted, revisionName }, state: revisionName ? met : state };
}
