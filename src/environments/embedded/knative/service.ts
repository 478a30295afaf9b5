import {
  type Configuration,
  configurations,
  type KnativeService,
  knativeServices,
  type Route,
  routes,
} from "../../../kube/knative.ts";
import { conditionOf, type Draft, type Resource } from "../../../kube/objects.ts";
import { type Cluster, ownerOf, sameJson } from "../controllers/cluster.ts";
import { conditionsOf, type State, unknown, unmet, worstOf } from "../controllers/conditions.ts";
import { serving } from "./names.ts";

/** Keeps a Configuration and a Route for each Service, and sums up their status. */
export function controlServices(cluster: Cluster): void {
  cluster.control(knativeServices, {
    owns: [configurations, routes],
    reconcile: async (service) => {
      const { name, uid, generation } = service.metadata;
      const labels = { ...service.metadata.labels, [serving.service]: name };
      const { "kubectl.kubernetes.io/last-applied-configuration": _, ...annotations } =
        service.metadata.annotations ?? {};
      const traffic = service.spec.traffic?.map((target) =>
        target.revisionName ? target : { ...target, configurationName: name },
      );
      const configuration = await keepChild(cluster, configurations, service, {
        metadata: { name, annotations, labels: { ...labels, [serving.serviceUid]: uid } },
        spec: { template: service.spec.template },
      });
      const route = await keepChild(cluster, routes, service, {
        metadata: { name, annotations, labels },
        spec: { traffic },
      });

      const ConfigurationsReady = readinessOf(configuration, service);
      const RoutesReady = routeReadiness(route, configuration, service);
      await cluster.writeStatus(knativeServices, service, {
        ...configuration.status,
        ...route.status,
        observedGeneration: generation,
        conditions: conditionsOf(service.status?.conditions, {
          ConfigurationsReady,
          RoutesReady,
          // With both failed, the Route's RevisionMissing hides the cause.
          Ready: worstOf(RoutesReady, ConfigurationsReady),
        }),
      });
    },
  });
}

async function keepChild<T extends Configuration | Route>(
  cluster: Cluster,
  resource: Resource<T>,
  service: KnativeService,
  wanted: NoInfer<Draft<T>> & { spec: object },
): Promise<T> {
  const child = cluster.cache(resource).get(service.metadata);
  if (!child) return cluster.createChild(resource, service, wanted);
  if (ownerOf(child)?.uid !== service.metadata.uid) return child;
  const next = { ...child, spec: wanted.spec, metadata: { ...child.metadata, ...wanted.metadata } };
  return sameJson(child, next) ? child : cluster.kube.replace(resource, next);
}

function readinessOf(child: Configuration | Route, service: KnativeService): State {
  const { kind, metadata, status } = child;
  if (ownerOf(child)?.uid !== service.metadata.uid) {
    // A deleted Service's child is about to go. Any other is in the way.
    const message = `There is an existing ${kind} "${metadata.name}" that we do not own.`;
    return ownerOf(child) ? unknown("NotOwned", message) : unmet("NotOwned", message);
  }
  const outOfDate = unknown("OutOfDate", `The ${kind} is still working to reflect the latest desired specification.`);
  return (status?.observedGeneration === metadata.generation && conditionOf(child, "Ready")) || outOfDate;
}

function routeReadiness(route: Route, configuration: Configuration, service: KnativeService): State {
  const state = readinessOf(route, service);
  const latest = configuration.status?.latestReadyRevisionName;
  const behind = route.status?.traffic?.some((target) => target.latestRevision && target.revisionName !== latest);
  if (state.status !== "True" || !behind) return state;
  return unknown("TrafficNotMigrated", "Traffic is not yet migrated to the latest revision.");
}
