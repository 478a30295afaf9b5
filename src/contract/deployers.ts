// How a function appears in a cluster, for each of upstream's deployers. Scenarios use only `knative` so far.
import { type KnativeService, knativeServices } from "../kube/knative.ts";
import { conditionOf, type Draft, type KubeObject, type ObjectRef, type Resource } from "../kube/objects.ts";

/** Upstream's label on all that belongs to one function. */
export const FUNCTION_NAME_LABEL = "function.knative.dev/name";

export interface WorkloadIntent {
  ref: ObjectRef;
  image: string;
  runtime: string;
  pullSecret?: string | undefined;
}

export interface Deployer<T extends KubeObject> {
  /** The object that stands for the function. */
  resource: Resource<T>;
  /** What upstream's CLI would write. */
  write(intent: WorkloadIntent): Draft<T>;
  imageOf(object: T): string;
  urlOf(object: T): string | undefined;
  /** Whether its current spec is the one that answers. */
  isServing(object: T): boolean;
}

export const knativeDeployer: Deployer<KnativeService> = {
  resource: knativeServices,
  write: ({ ref, image, runtime, pullSecret }) => {
    const marks = {
      labels: {
        "boson.dev/function": "true",
        [FUNCTION_NAME_LABEL]: ref.name,
        "function.knative.dev/runtime": runtime,
      },
      annotations: { "function.knative.dev/deployer": "knative" },
    };
    const imagePullSecrets = pullSecret ? [{ name: pullSecret }] : undefined;
    return {
      metadata: { ...ref, ...marks },
      spec: { template: { metadata: marks, spec: { containers: [{ image }], imagePullSecrets } } },
    };
  },
  imageOf: ({ spec }) => spec.template.spec.containers[0]?.image ?? "",
  urlOf: ({ status }) => status?.url,
  isServing: (service) => {
    const { status, metadata } = service;
    return (
      status?.observedGeneration === metadata.generation &&
      status?.latestReadyRevisionName === status?.latestCreatedRevisionName &&
      conditionOf(service, "Ready")?.status === "True"
    );
  },
};
