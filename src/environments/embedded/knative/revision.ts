import { type Deployment, deployments, pods } from "../../../kube/core.ts";
import { configurations, type Revision, revisions, routes } from "../../../kube/knative.ts";
import { conditionOf, type Resource } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { conditionsOf, met, type State, unknown, unmet, worstOf } from "../controllers/conditions.ts";
import { replicasOf } from "./autoscaling.ts";
import { serving, sibling } from "./names.ts";
import { TagResolver } from "./resolver.ts";
import { deploymentFor } from "./revision-deployment.ts";

interface Health {
  ContainerHealthy: State;
  ResourcesAvailable: State;
  Active?: State;
}

/** Resolves each Revision's image, and keeps one replica running for as long as traffic can reach it. */
export function controlRevisions(cluster: Cluster): Disposable {
  const controller = cluster.control(revisions, {
    owns: [deployments],
    reconcile: async (revision) => {
      const { name = "" } = revision.spec.containers[0] ?? {};
      const { digest, failure } = resolver.resolve(revision);
      const write = (health: Health, fields: Revision["status"] = {}): Promise<void> => {
        const Ready = worstOf(health.ContainerHealthy, health.ResourcesAvailable);
        return cluster.writeStatus(revisions, revision, {
          ...fields,
          observedGeneration: revision.metadata.generation,
          conditions: conditionsOf(revision.status?.conditions, { ...health, Ready }),
        });
      };
      if (!digest) {
        const resolving = unknown("ResolvingDigests");
        const ContainerHealthy = failure ? unmet("ContainerMissing", failure) : resolving;
        return write({ ContainerHealthy, ResourcesAvailable: resolving });
      }

      const containerStatuses = [{ name, imageDigest: digest }];
      let deployment: Deployment;
      try {
        deployment = await keepDeployment(cluster, revision, digest);
      } catch (error) {
        if (!hasStatus(error, 400, 422)) throw error;
        return write({ ContainerHealthy: unknown(), ResourcesAvailable: unmet("FailedCreate", error.message) });
      }
      const [actualReplicas, desiredReplicas] = [deployment.status?.readyReplicas ?? 0, deployment.spec.replicas];
      await write(healthOf(cluster, revision, deployment), { containerStatuses, actualReplicas, desiredReplicas });
    },
  });
  const resolver = new TagResolver(cluster, ({ metadata }) => controller.enqueue(metadata));

  for (const kind of [routes, configurations] as Resource[]) {
    cluster.on(kind, ({ object }) => {
      for (const { metadata } of cluster.cache(revisions).list()) {
        if (metadata.namespace === object.metadata.namespace) controller.enqueue(metadata);
      }
    });
  }
  return resolver;
}

async function keepDeployment(cluster: Cluster, revision: Revision, image: string): Promise<Deployment> {
  const [deployment] = cluster.children(deployments, revision);
  if (!deployment) return cluster.createChild(deployments, revision, deploymentFor(revision, image));
  const replicas =
    isReachable(cluster, revision) && !hasGivenUp(revision) ? replicasOf(revision.metadata.annotations) : 0;
  if (deployment.spec.replicas === replicas) return deployment;
  return cluster.kube.replace(deployments, { ...deployment, spec: { ...deployment.spec, replicas } });
}

/** Whether a Route sends traffic to it, or will once it is ready. */
function isReachable(cluster: Cluster, { metadata }: Revision): boolean {
  const owner = sibling(metadata, metadata.labels?.[serving.configuration]);
  const configuration = cluster.cache(configurations).get(owner);
  const route = cluster.cache(routes).get(owner);
  const targets = [...(route?.spec.traffic ?? []), ...(route?.status?.traffic ?? [])];
  const { latestCreatedRevisionName, latestReadyRevisionName, observedGeneration = 0 } = configuration?.status ?? {};
  const names = [latestCreatedRevisionName, latestReadyRevisionName, ...targets.map((target) => target.revisionName)];
  return names.includes(metadata.name) || Number(metadata.labels?.[serving.generation]) > observedGeneration;
}

/** The progress deadline has passed, which is final. */
function hasGivenUp(revision: Revision): boolean {
  return conditionOf(revision, "ResourcesAvailable")?.reason === "ProgressDeadlineExceeded";
}

function healthOf(cluster: Cluster, revision: Revision, deployment: Deployment): Health {
  const running = (deployment.status?.readyReplicas ?? 0) >= replicasOf(revision.metadata.annotations);
  const idle = unmet("NoTraffic", "The target is not receiving traffic.");
  const queued = unknown("Queued", "Requests to the target are being buffered as resources are provisioned.");
  const Active = { ...(deployment.spec.replicas === 0 ? idle : running ? met : queued), severity: "Info" };
  const health = (ContainerHealthy: State, ResourcesAvailable: State): Health => {
    return { Active, ContainerHealthy, ResourcesAvailable };
  };
  const deploying = unknown("Deploying");
  const missedDeadline = unmet("ProgressDeadlineExceeded", "Initial scale was never achieved");

  if (hasGivenUp(revision)) return health(conditionOf(revision, "ContainerHealthy") ?? deploying, missedDeadline);
  if (running || conditionOf(revision, "Ready")?.status === "True") return health(met, met);
  const refusal = conditionOf(deployment, "ReplicaFailure");
  if (refusal) return health(deploying, unmet("FailedCreate", refusal.message));
  // Until the deadline Serving says nothing of a crash, a failed pull or a missing Secret.
  if (conditionOf(deployment, "Progressing")?.status !== "False") return health(deploying, deploying);

  const exit = cluster.children(pods, deployment)[0]?.status?.containerStatuses?.[0]?.lastState?.terminated;
  const crashed = exit && unmet(`ExitCode${exit.exitCode}`, `Container failed with: ${exit.message ?? ""}`);
  return health(crashed ?? deploying, missedDeadline);
}
