import { type Condition, type KubeObject, resource } from "./objects.ts";

/** Of KEDA's HTTP add-on. */
export interface HttpScaledObject extends KubeObject {
  spec: {
    hosts?: string[];
    scaleTargetRef: { apiVersion?: string; kind?: string; name?: string; service: string; port?: number };
    replicas?: { min?: number; max?: number };
    /** In seconds. */
    scaledownPeriod?: number;
    scalingMetric?: { concurrency?: object; requestRate?: object };
  };
  status?: { targetWorkload?: string; targetService?: string; conditions?: Condition[] };
}

export const httpScaledObjects = resource<HttpScaledObject>(
  "http.keda.sh/v1alpha1",
  "HTTPScaledObject",
  "httpscaledobjects",
);

/** Where the add-on's release puts the proxy that counts requests and passes them on. */
export const KEDA_INTERCEPTOR = { host: "keda-add-ons-http-interceptor-proxy.keda.svc.cluster.local", port: 8080 };
