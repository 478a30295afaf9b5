import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import { type Condition, type KubeObject, type ObjectMeta, resource } from "./objects.ts";

export interface RevisionSpec extends Omit<V1PodSpec, "containers"> {
  containers: Partial<V1Container>[];
  containerConcurrency?: number;
  timeoutSeconds?: number;
}

export interface RevisionTemplate {
  metadata?: Partial<ObjectMeta>;
  spec: RevisionSpec;
}

export interface TrafficTarget {
  configurationName?: string;
  revisionName?: string;
  latestRevision?: boolean;
  percent?: number;
}

interface KnativeStatus {
  observedGeneration?: number;
  conditions?: Condition[];
}

interface ConfigurationStatus extends KnativeStatus {
  latestCreatedRevisionName?: string;
  latestReadyRevisionName?: string;
}

interface RouteStatus extends KnativeStatus {
  url?: string;
  address?: { url: string };
  traffic?: TrafficTarget[];
}

export interface KnativeService extends KubeObject {
  spec: { template: RevisionTemplate; traffic?: TrafficTarget[] };
  status?: ConfigurationStatus & RouteStatus;
}

export interface Configuration extends KubeObject {
  spec: { template: RevisionTemplate };
  status?: ConfigurationStatus;
}

export interface Route extends KubeObject {
  spec: { traffic?: TrafficTarget[] };
  status?: RouteStatus;
}

export interface Revision extends KubeObject {
  spec: RevisionSpec;
  status?: KnativeStatus & {
    containerStatuses?: { name: string; imageDigest?: string }[];
    actualReplicas?: number;
    desiredReplicas?: number;
  };
}

const SERVING = "serving.knative.dev/v1";

export const knativeServices = resource<KnativeService>(SERVING, "Service", "services");
export const configurations = resource<Configuration>(SERVING, "Configuration", "configurations");
export const routes = resource<Route>(SERVING, "Route", "routes");
export const revisions = resource<Revision>(SERVING, "Revision", "revisions");
