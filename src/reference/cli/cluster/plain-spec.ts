// The objects of the raw and keda deployers, in upstream's shape.
import type { Deployment as AppsDeployment } from "../../../kube/core.ts";
import { type HttpScaledObject, KEDA_INTERCEPTOR } from "../../../kube/keda.ts";
import type { CoreService } from "../../../kube/network.ts";
import type { Draft, ObjectMeta } from "../../../kube/objects.ts";
import { bridgeName, DEPLOYER_ANNOTATION } from "../../api/deployers.ts";
import type { FuncYaml } from "../../func-yaml/index.ts";
import { functionLabels } from "../names.ts";
import { type Deployment, serviceFor } from "./service-spec.ts";

const PORT = 8080;
const SERVICE_PORT = 80;
/** Upstream's, for keda. */
const BOUNDS = { min: 1, max: 10 };

/** The Pods are those that Knative would be asked for. From an existing Deployment it keeps what func does not own. */
export function deploymentFor(wanted: Deployment, deployer: string, existing?: AppsDeployment): Draft<AppsDeployment> {
  const { config } = wanted;
  const { metadata, spec } = serviceFor(wanted, existing);
  // The API server copies the account into this older field, and would copy it back once the account is removed.
  const { containerConcurrency: _concurrency, serviceAccount: _account, containers, ...pod } = spec.template.spec;
  const named = containers.map((container, index) =>
    index === 0
      ? { ...container, name: "user-container", ports: [{ containerPort: PORT }] }
      : { name: "", ...container },
  );
  const mark = { [DEPLOYER_ANNOTATION]: deployer };
  // A selector can never change, so it has none of the user's labels.
  const selector = existing?.spec.selector ?? {
    matchLabels: { ...functionLabels(config), "boson.dev/function": "true" },
  };
  const least = config.deploy.options.scale.min || 1;
  return {
    metadata: { ...metadata, annotations: { ...metadata.annotations, ...mark } },
    spec: {
      ...existing?.spec,
      replicas: deployer === "keda" ? Math.max(least, existing?.spec.replicas ?? 0) : least,
      selector,
      template: {
        metadata: {
          labels: { ...metadata.labels, ...selector.matchLabels },
          annotations: { ...config.deploy.annotations, ...mark },
        },
        spec: { ...pod, containers: named },
      },
    },
  };
}

export function coreServiceFor(owner: AppsDeployment): Draft<CoreService> {
  const ports = [{ name: "http", port: SERVICE_PORT, targetPort: PORT }];
  return {
    metadata: markedChildOf(owner),
    spec: { type: "ClusterIP", selector: owner.spec.selector.matchLabels, ports },
  };
}

export function bridgeFor(owner: AppsDeployment): Draft<CoreService> {
  return {
    metadata: { ...childOf(owner), name: bridgeName(owner.metadata) },
    spec: { type: "ExternalName", externalName: KEDA_INTERCEPTOR.host },
  };
}

export function scaledObjectFor(owner: AppsDeployment, { deploy }: FuncYaml): Draft<HttpScaledObject> {
  const { name, namespace } = owner.metadata;
  const bridge = bridgeName(owner.metadata);
  const { min = BOUNDS.min, max } = deploy.options.scale;
  return {
    metadata: markedChildOf(owner),
    spec: {
      hosts: [`${bridge}.${namespace}.svc`, bridge],
      scaleTargetRef: { apiVersion: owner.apiVersion, kind: owner.kind, name, service: name, port: SERVICE_PORT },
      replicas: { min, max: max || Math.max(min, BOUNDS.max) },
      scalingMetric: { requestRate: { targetValue: 100, window: "1m0s", granularity: "1s" } },
    },
  };
}

function childOf({ apiVersion, kind, metadata: { name, namespace, uid } }: AppsDeployment): Partial<ObjectMeta> {
  return { name, namespace, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] };
}

function markedChildOf(owner: AppsDeployment): Partial<ObjectMeta> {
  const { labels, annotations } = owner.spec.template.metadata ?? {};
  return { ...childOf(owner), labels, annotations };
}
