// How a function appears in a cluster: as a Knative Service, or as the Deployment of the raw and keda deployers.
import { type Deployment, deployments } from "../../kube/core.ts";
import { KEDA_INTERCEPTOR } from "../../kube/keda.ts";
import { type KnativeService, knativeServices } from "../../kube/knative.ts";
import { conditionOf, type KubeObject, type ObjectRef, type Resource } from "../../kube/objects.ts";

export const DEPLOYERS = ["knative", "raw", "keda"];
export const DEPLOYER_ANNOTATION = "function.knative.dev/deployer";
/** Selects functions' Deployments. Those of Knative's Revisions have the function's label too. */
export const PLAIN_SELECTOR = "function.knative.dev/name,!serving.knative.dev/revision";

/** The object that stands for a function. */
export type Placed = KnativeService | Deployment;

export function isPlainDeployer(name: string | undefined): boolean {
  return name === "raw" || name === "keda";
}

/** Whether the raw or the keda deployer wrote it. Any other Deployment or Service is somebody else's. */
export function isPlain(object: KubeObject | undefined): boolean {
  return isPlainDeployer(object?.metadata.annotations?.[DEPLOYER_ANNOTATION]);
}

export function isDeployment(placed: Placed): placed is Deployment {
  return placed.kind === "Deployment";
}

export function resourceOf(placed: Placed): Resource {
  return isDeployment(placed) ? deployments : knativeServices;
}

export function imageOf({ spec }: Pick<Placed, "spec">): string {
  return spec.template.spec.containers[0]?.image ?? "";
}

/** The same workload with another image. The pull Secret goes before its others, since Knative tries only one. */
export function withImage<T extends Pick<Placed, "spec">>(placed: T, image: string, pullSecret?: string): T {
  const changed = structuredClone(placed);
  const { metadata, spec } = changed.spec.template;
  Object.assign(spec.containers[0] ?? {}, { image });
  // It would be the name of the new Revision too, which Knative refuses.
  delete metadata?.name;
  const others = (spec.imagePullSecrets ?? []).filter(({ name }) => name !== pullSecret);
  if (pullSecret) spec.imagePullSecrets = [{ name: pullSecret }, ...others];
  return changed;
}

export function deployerOf(placed: Placed): string {
  return (isDeployment(placed) && placed.metadata.annotations?.[DEPLOYER_ANNOTATION]) || "knative";
}

/** The Service that leads to KEDA's interceptor. Its name is the host by which that knows the function. */
export function bridgeName({ name }: ObjectRef): string {
  return `${name}-interceptor-bridge`;
}

export function urlOf(placed: Placed): string | undefined {
  if (!isDeployment(placed)) return placed.status?.url;
  const { metadata } = placed;
  return deployerOf(placed) === "keda"
    ? `http://${bridgeName(metadata)}.${metadata.namespace}.svc:${KEDA_INTERCEPTOR.port}`
    : `http://${metadata.name}.${metadata.namespace}.svc`;
}

/** Ready once all Pods are of the current spec. Available alone is also true while the old ones serve. */
export function rolloutOf(deployment: Deployment): { ready: "True" | "False" | "Unknown"; message?: string } {
  const { metadata, spec, status = {} } = deployment;
  if (status.observedGeneration !== metadata.generation) return { ready: "Unknown" };
  const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
  if (counts.every((count = 0) => count === spec.replicas)) return { ready: "True" };
  const progressing = conditionOf(deployment, "Progressing");
  const failure =
    conditionOf(deployment, "ReplicaFailure") ?? (progressing?.status === "False" ? progressing : undefined);
  return failure ? { ready: "False", message: failure.message } : { ready: "Unknown" };
}
