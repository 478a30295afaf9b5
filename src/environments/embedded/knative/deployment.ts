import { type Deployment, deployments, pods } from "../../../kube/core.ts";
import { conditionOf } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { conditionsOf, type State, unmet } from "../controllers/conditions.ts";
import { NODE_NAME } from "../kubelet/kubelet.ts";
import { serving } from "./names.ts";

const RETRY_MS = 1_000;

/** Keeps the Pods of a Revision's Deployment. Such a Deployment never changes its template, so it needs no ReplicaSet. */
export function controlDeployments(cluster: Cluster): void {
  const controller = cluster.control(deployments, {
    owns: [pods],
    reconcile: async (deployment) => {
      const { metadata, spec } = deployment;
      if (!metadata.labels?.[serving.revisionUid]) return;
      const live = cluster.children(pods, deployment).filter((pod) => !pod.metadata.deletionTimestamp);
      if (spec.replicas === 0) await Promise.all(live.map((pod) => cluster.kube.delete(pods, pod.metadata)));
      const lacksPod = live.length < (spec.replicas ?? 0);
      const ReplicaFailure = lacksPod ? await createPod(cluster, deployment) : undefined;
      // The new Pod brings the next call, which would replace this status at once.
      if (lacksPod && !ReplicaFailure && !deployment.status?.observedGeneration) return;

      const ready = live.filter((pod) => conditionOf(pod, "Ready")?.status === "True").length || undefined;
      const progressed = ready || conditionOf(deployment, "Progressing")?.reason === "NewReplicaSetAvailable";
      const left = Date.parse(metadata.creationTimestamp) + (spec.progressDeadlineSeconds ?? 600) * 1000 - Date.now();
      const Progressing: State =
        progressed || left > 0
          ? { status: "True", reason: progressed ? "NewReplicaSetAvailable" : "ReplicaSetUpdated" }
          : unmet("ProgressDeadlineExceeded", `Deployment "${metadata.name}" has timed out progressing.`);
      const Available: State =
        ready || spec.replicas === 0
          ? { status: "True", reason: "MinimumReplicasAvailable" }
          : unmet("MinimumReplicasUnavailable");

      if (ReplicaFailure) controller.enqueue(metadata, RETRY_MS);
      else if (!progressed && left > 0) controller.enqueue(metadata, left);
      const replicas = live.length || undefined;
      await cluster.writeStatus(deployments, deployment, {
        observedGeneration: metadata.generation,
        ...{ replicas, updatedReplicas: replicas, readyReplicas: ready, availableReplicas: ready },
        conditions: conditionsOf(deployment.status?.conditions, { Available, Progressing, ReplicaFailure }),
      });
    },
  });
}

/** Resolves with the API server's refusal, if there is one. */
async function createPod(cluster: Cluster, deployment: Deployment): Promise<State | undefined> {
  const { metadata, spec } = deployment;
  // The cache may not have the Pod of the last call yet.
  const labelSelector = `${serving.revisionUid}=${metadata.labels?.[serving.revisionUid]}`;
  const existing = await cluster.kube.list(pods, { namespace: metadata.namespace, labelSelector });
  if (existing.filter((pod) => !pod.metadata.deletionTimestamp).length >= (spec.replicas ?? 0)) return undefined;
  try {
    await cluster.createChild(pods, deployment, {
      metadata: { ...spec.template.metadata, generateName: `${metadata.name}-` },
      spec: { ...spec.template.spec, nodeName: NODE_NAME },
    });
    return undefined;
  } catch (error) {
    if (!hasStatus(error, 403, 422)) throw error;
    return { status: "True", reason: "FailedCreate", message: error.message };
  }
}
