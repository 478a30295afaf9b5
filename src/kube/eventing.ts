import { type Condition, type KubeObject, resource } from "./objects.ts";

interface EventingStatus {
  observedGeneration?: number;
  conditions?: Condition[];
}

export interface Broker extends KubeObject {
  spec?: object;
  status?: EventingStatus & { address?: { url: string } };
}

/** Where events go: to the address of an object, or to a URI. */
export interface Destination {
  ref?: { apiVersion?: string; kind?: string; name?: string; namespace?: string };
  uri?: string;
}

export interface Trigger extends KubeObject {
  spec: { broker: string; filter?: { attributes?: Record<string, string> }; subscriber: Destination };
  status?: EventingStatus & { subscriberUri?: string };
}

export const brokers = resource<Broker>("eventing.knative.dev/v1", "Broker", "brokers");
export const triggers = resource<Trigger>("eventing.knative.dev/v1", "Trigger", "triggers");
