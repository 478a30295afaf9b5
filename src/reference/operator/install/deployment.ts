import type { V1Container } from "@kubernetes/client-node";
import type { Manifest } from "../../../kube/manifests.ts";
import { MANAGER } from "../names.ts";

export interface DeploymentOptions {
  image: string;
  /** The operator's own namespace. */
  namespace: string;
  /** All namespaces when empty. */
  watchNamespaces: string[];
  /** The image that functions are built on, where func-ref's default will not do. */
  baseImage?: string | undefined;
  secureMetrics: boolean;
  /** Runs under Node's inspector. */
  debug: boolean;
}

const HOME = "/opt/func-ref";
const POD_LABELS = { "app.kubernetes.io/name": "func-operator", "control-plane": "controller-manager" };
const PROBE_PORT = 8081;

export function managerDeployment(options: DeploymentOptions): Manifest {
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: MANAGER, namespace: options.namespace, labels: POD_LABELS },
    spec: {
      replicas: 1,
      selector: { matchLabels: POD_LABELS },
      template: {
        metadata: { labels: POD_LABELS },
        spec: {
          serviceAccountName: MANAGER,
          terminationGracePeriodSeconds: 10,
          securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
          containers: [container(options)],
          volumes: [{ name: "tmp", emptyDir: {} }],
        },
      },
    },
  };
}

export function metricsService({ namespace, secureMetrics }: DeploymentOptions): Manifest {
  const port = { name: secureMetrics ? "https" : "http", port: metricsPort(secureMetrics), targetPort: "metrics" };
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: `${MANAGER}-metrics-service`, namespace, labels: POD_LABELS },
    spec: { selector: POD_LABELS, ports: [port] },
  };
}

function container({ image, watchNamespaces, baseImage, secureMetrics, debug }: DeploymentOptions): V1Container {
  // At a breakpoint the process answers no probe and renews no Lease.
  const probes = {
    livenessProbe: { httpGet: { path: "/healthz", port: PROBE_PORT }, periodSeconds: 20, timeoutSeconds: 5 },
    readinessProbe: { httpGet: { path: "/readyz", port: PROBE_PORT }, periodSeconds: 5, timeoutSeconds: 5 },
  };
  return {
    name: "manager",
    image,
    // The inspector runs any code for whoever connects, so only a port-forward may reach it.
    command: ["node", ...(debug ? ["--inspect=127.0.0.1:9229"] : []), `${HOME}/func-ref-operator.js`],
    args: [
      ...(debug ? [] : ["--leader-elect"]),
      `--health-probe-bind-address=:${PROBE_PORT}`,
      `--metrics-bind-address=:${metricsPort(secureMetrics)}`,
      `--metrics-secure=${secureMetrics}`,
      "--disable-func-cli-update",
      `--func-cli-path=${HOME}`,
    ],
    env: [
      { name: "SYSTEM_NAMESPACE", valueFrom: { fieldRef: { fieldPath: "metadata.namespace" } } },
      { name: "WATCH_NAMESPACE", value: watchNamespaces.join(",") },
      { name: "FUNC_REF_BUILDER_IMAGE", value: image },
      ...(baseImage ? [{ name: "FUNC_REF_BASE_IMAGE", value: baseImage }] : []),
      { name: "HOME", value: "/tmp" },
    ],
    ports: [{ name: "metrics", containerPort: metricsPort(secureMetrics) }],
    ...(debug ? {} : probes),
    resources: { requests: { cpu: "100m", memory: "256Mi" }, limits: { memory: "2Gi" } },
    securityContext: {
      // The `node` user of the Node.js images. ssh refuses to run as a user that /etc/passwd lacks.
      runAsUser: 1000,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
    volumeMounts: [{ name: "tmp", mountPath: "/tmp" }],
  };
}

function metricsPort(secure: boolean): number {
  return secure ? 8443 : 8080;
}
