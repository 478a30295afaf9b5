import type { V1PodSpec, V1PolicyRule } from "@kubernetes/client-node";
import { type Condition, type KubeObject, type ObjectMeta, resource } from "./objects.ts";

export interface Namespace extends KubeObject {
  spec?: { finalizers?: string[] };
  status?: { phase?: string; conditions?: Condition[] };
}

export interface Secret extends KubeObject {
  type?: string;
  /** Base64 values. */
  data?: Record<string, string>;
  stringData?: Record<string, string>;
  immutable?: boolean;
}

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
}

export interface ServiceAccount extends KubeObject {
  secrets?: { name: string }[];
  imagePullSecrets?: { name: string }[];
}

export interface ContainerState {
  waiting?: { reason?: string; message?: string };
  running?: { startedAt?: string };
  terminated?: { exitCode: number; reason?: string; message?: string; startedAt?: string; finishedAt?: string };
}

export interface ContainerStatus {
  name: string;
  image: string;
  imageID: string;
  ready: boolean;
  restartCount: number;
  state?: ContainerState;
  lastState?: ContainerState;
}

export interface Pod extends KubeObject {
  spec: V1PodSpec;
  status?: {
    phase?: string;
    message?: string;
    conditions?: Condition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface Deployment extends KubeObject {
  spec: {
    replicas?: number;
    progressDeadlineSeconds?: number;
    selector: { matchLabels: Record<string, string> };
    template: { metadata?: Partial<ObjectMeta>; spec: V1PodSpec };
  };
  status?: {
    observedGeneration?: number;
    replicas?: number;
    readyReplicas?: number;
    availableReplicas?: number;
    updatedReplicas?: number;
    conditions?: Condition[];
  };
}

export interface KubeEvent extends KubeObject {
  involvedObject: { apiVersion?: string; kind?: string; namespace?: string; name?: string; uid?: string };
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  source?: { component?: string };
  firstTimestamp?: string;
  lastTimestamp?: string;
}

export interface Role extends KubeObject {
  rules?: V1PolicyRule[];
}

export interface RoleBinding extends KubeObject {
  roleRef: { apiGroup: string; kind: string; name: string };
  subjects?: { kind: string; name: string; namespace?: string; apiGroup?: string }[];
}

export interface Lease extends KubeObject {
  spec: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export interface SchemaNode {
  properties?: Record<string, SchemaNode>;
  [keyword: string]: unknown;
}

export interface CustomResourceDefinition extends KubeObject {
  spec: {
    group: string;
    scope: string;
    names: { kind: string; plural: string; singular?: string; listKind?: string; shortNames?: string[] };
    versions: { name: string; schema?: { openAPIV3Schema?: SchemaNode }; [field: string]: unknown }[];
  };
  status?: { conditions?: Condition[] };
}

const RBAC = "rbac.authorization.k8s.io/v1";

export const namespaces = resource<Namespace>("v1", "Namespace", "namespaces");
export const secrets = resource<Secret>("v1", "Secret", "secrets");
export const configMaps = resource<ConfigMap>("v1", "ConfigMap", "configmaps");
export const serviceAccounts = resource<ServiceAccount>("v1", "ServiceAccount", "serviceaccounts");
export const pods = resource<Pod>("v1", "Pod", "pods");
export const events = resource<KubeEvent>("v1", "Event", "events");
export const volumeClaims = resource<KubeObject & { spec: object }>(
  "v1",
  "PersistentVolumeClaim",
  "persistentvolumeclaims",
);
export const deployments = resource<Deployment>("apps/v1", "Deployment", "deployments");
export const leases = resource<Lease>("coordination.k8s.io/v1", "Lease", "leases");
export const roles = resource<Role>(RBAC, "Role", "roles");
export const roleBindings = resource<RoleBinding>(RBAC, "RoleBinding", "rolebindings");
export const clusterRoles = resource<Role>(RBAC, "ClusterRole", "clusterroles");
export const clusterRoleBindings = resource<RoleBinding>(RBAC, "ClusterRoleBinding", "clusterrolebindings");
export const customResourceDefinitions = resource<CustomResourceDefinition>(
  "apiextensions.k8s.io/v1",
  "CustomResourceDefinition",
  "customresourcedefinitions",
);

/** One value of a stored Secret, as text. */
export function secretText(secret: Pick<Secret, "data">, key: string): string | undefined {
  const value = secret.data?.[key];
  return value === undefined ? undefined : Buffer.from(value, "base64").toString();
}
