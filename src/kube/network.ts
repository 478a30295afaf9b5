import { type KubeObject, resource } from "./objects.ts";

/** Kubernetes' own Service, and not Knative's. */
export interface CoreService extends KubeObject {
  spec: {
    type?: string;
    externalName?: string;
    selector?: Record<string, string>;
    ports?: { name?: string; port: number; targetPort?: number | string }[];
  };
}

export interface EndpointSlice extends KubeObject {
  ports?: { name?: string; port: number }[] | null;
  endpoints?: { conditions?: { ready?: boolean }; targetRef?: { name: string } }[] | null;
}

export const coreServices = resource<CoreService>("v1", "Service", "services");
export const endpointSlices = resource<EndpointSlice>("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");

/** The label selector for a Service's EndpointSlices. */
export function slicesOf(service: string): string {
  return `kubernetes.io/service-name=${service}`;
}

/** The names of the Pods that get traffic. */
export function readyPods({ endpoints }: EndpointSlice): string[] {
  return (endpoints ?? []).flatMap(({ conditions, targetRef }) => (conditions?.ready && targetRef?.name) || []);
}
