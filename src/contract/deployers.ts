// How a function appears in a cluster, for each of upstream's deployers.
import type { V1PolicyRule } from "@kubernetes/client-node";
import { type Deployment, deployments } from "../kube/core.ts";
import { type HttpScaledObject, httpScaledObjects, KEDA_INTERCEPTOR } from "../kube/keda.ts";
import { type KnativeService, knativeServices } from "../kube/knative.ts";
import { type CoreService, coreServices } from "../kube/network.ts";
import {
  conditionOf,
  controllerReference,
  type Draft,
  type KubeObject,
  type ObjectMeta,
  type ObjectRef,
  type Resource,
} from "../kube/objects.ts";

/** Upstream's label on all that belongs to one function. */
export const FUNCTION_NAME_LABEL = "function.knative.dev/name";
export const RUNTIME_LABEL = "function.knative.dev/runtime";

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

/** A deployer that writes a Deployment, without Knative. Its URLs lead to the function only from inside the cluster. */
export interface PlainDeployer extends Deployer<Deployment> {
  name: "raw" | "keda";
  /** What upstream's CLI would write beside the Deployment, which owns all of it. */
  companions(deployment: Deployment): { resource: Resource; draft: Draft<KubeObject> }[];
  /** What func's guide to on-cluster builds says that it needs, but for Eventing. */
  rules: V1PolicyRule[];
}

export const knativeDeployer: Deployer<KnativeService> = {
  resource: knativeServices,
  write: ({ ref, image, runtime, pullSecret }) => {
    const marks = marksOf("knative", ref, runtime);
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

const GUIDE_VERBS = ["get", "list", "create", "update", "delete"];

export const rawDeployer: PlainDeployer = {
  name: "raw",
  resource: deployments,
  write: (intent) => deploymentFor("raw", intent),
  companions: (deployment) => {
    const { name, labels, annotations } = deployment.metadata;
    const draft: Draft<CoreService> = {
      metadata: { ...childOf(deployment), name, labels, annotations },
      spec: { selector: labels, ports: [{ name: "http", port: 80, targetPort: 8080 }] },
    };
    return [{ resource: coreServices, draft }];
  },
  rules: [
    { apiGroups: ["apps"], resources: ["deployments", "replicasets"], verbs: GUIDE_VERBS },
    { apiGroups: [""], resources: ["pods", "services"], verbs: GUIDE_VERBS },
  ],
  imageOf: ({ spec }) => spec.template.spec.containers[0]?.image ?? "",
  urlOf: ({ metadata }) => `http://${metadata.name}.${metadata.namespace}.svc`,
  isServing: ({ metadata, spec, status = {} }) =>
    status.observedGeneration === metadata.generation &&
    [status.replicas, status.updatedReplicas, status.availableReplicas].every((count = 0) => count === spec.replicas),
};

export const kedaDeployer: PlainDeployer = {
  ...rawDeployer,
  name: "keda",
  write: (intent) => deploymentFor("keda", intent),
  companions: (deployment) => {
    const { name, namespace, labels, annotations } = deployment.metadata;
    const bridge: Draft<CoreService> = {
      metadata: { ...childOf(deployment), name: bridgeOf(name) },
      spec: { type: "ExternalName", externalName: KEDA_INTERCEPTOR.host },
    };
    const scaled: Draft<HttpScaledObject> = {
      metadata: { ...childOf(deployment), name, labels, annotations },
      spec: {
        hosts: [`${bridgeOf(name)}.${namespace}.svc`, bridgeOf(name)],
        scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name, service: name, port: 80 },
        replicas: { min: 1, max: 10 },
      },
    };
    return [
      ...rawDeployer.companions(deployment),
      { resource: coreServices, draft: bridge },
      { resource: httpScaledObjects, draft: scaled },
    ];
  },
  rules: [...rawDeployer.rules, { apiGroups: ["http.keda.sh"], resources: ["httpscaledobjects"], verbs: GUIDE_VERBS }],
  urlOf: ({ metadata }) => `http://${bridgeOf(metadata.name)}.${metadata.namespace}.svc:${KEDA_INTERCEPTOR.port}`,
};

type Marks = Record<"labels" | "annotations", Record<string, string>>;

function marksOf(deployer: string, { name }: ObjectRef, runtime: string): Marks {
  return {
    labels: { "boson.dev/function": "true", [FUNCTION_NAME_LABEL]: name, [RUNTIME_LABEL]: runtime },
    annotations: { "function.knative.dev/deployer": deployer },
  };
}

function deploymentFor(deployer: string, { ref, image, runtime, pullSecret }: WorkloadIntent): Draft<Deployment> {
  const marks = marksOf(deployer, ref, runtime);
  const readinessProbe = { httpGet: { path: "/health/readiness", port: 8080 } };
  const containers = [{ name: "user-container", image, ports: [{ containerPort: 8080 }], readinessProbe }];
  const imagePullSecrets = pullSecret ? [{ name: pullSecret }] : undefined;
  return {
    metadata: { ...ref, ...marks },
    spec: {
      selector: { matchLabels: marks.labels },
      template: { metadata: marks, spec: { containers, imagePullSecrets } },
    },
  };
}

function childOf(owner: Deployment): Partial<ObjectMeta> {
  return { namespace: owner.metadata.namespace, ownerReferences: [controllerReference(owner)] };
}

function bridgeOf(name: string): string {
  return `${name}-interceptor-bridge`;
}
