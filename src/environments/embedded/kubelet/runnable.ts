// What the node takes of a Pod's spec and of an image's config. It refuses the rest, so that nothing is ignored in silence.
import type { V1Container } from "@kubernetes/client-node";
import type { Pod } from "../../../kube/core.ts";
import type { RunConfig } from "../../../oci/model.ts";
import { anyValue, type KnownFields, unknownField } from "../controllers/known-fields.ts";
import { kubeletLacks } from "./refusals.ts";

// These confine a container, which a plain process cannot be. Upstream sets them all, and docs/environments.md says so.
const notEnforced = {
  security: {
    ...anyValue("runAsUser", "runAsGroup", "fsGroup", "capabilities", "allowPrivilegeEscalation"),
    seccompProfile: { type: ["RuntimeDefault", "Unconfined"] },
  },
  resources: { requests: anyValue("cpu", "memory"), limits: anyValue("cpu", "memory") },
  mount: anyValue("readOnly"),
  emptyDir: anyValue("medium", "sizeLimit"),
};

const securityContext = {
  ...notEnforced.security,
  ...{ runAsNonRoot: true, privileged: [false], readOnlyRootFilesystem: [false] },
} satisfies KnownFields;

const probe: KnownFields = {
  ...anyValue("initialDelaySeconds", "periodSeconds", "timeoutSeconds", "successThreshold", "failureThreshold"),
  httpGet: { ...anyValue("path", "port", "httpHeaders"), scheme: ["HTTP"] },
  tcpSocket: anyValue("port"),
};

const container: KnownFields = {
  ...anyValue("name", "image", "imagePullPolicy", "command", "args", "workingDir", "envFrom"),
  ...anyValue("stdin", "stdinOnce", "terminationMessagePolicy"),
  terminationMessagePath: ["/dev/termination-log"],
  env: { ...anyValue("name", "value"), valueFrom: anyValue("secretKeyRef", "configMapKeyRef", "fieldRef") },
  ports: { ...anyValue("name", "containerPort"), protocol: ["TCP"] },
  volumeMounts: { ...anyValue("name", "mountPath", "subPath"), ...notEnforced.mount },
  resources: notEnforced.resources,
  ...{ startupProbe: probe, readinessProbe: probe, livenessProbe: probe, securityContext },
};

const podSpec: KnownFields = {
  ...anyValue("restartPolicy", "terminationGracePeriodSeconds", "imagePullSecrets", "nodeName"),
  ...anyValue("serviceAccount", "serviceAccountName", "automountServiceAccountToken", "enableServiceLinks"),
  // The only node has no taints, and room for every Pod.
  ...anyValue("tolerations", "priority", "priorityClassName", "preemptionPolicy"),
  schedulerName: ["default-scheduler"],
  dnsPolicy: ["ClusterFirst"],
  volumes: {
    ...anyValue("name", "secret", "configMap", "downwardAPI", "persistentVolumeClaim"),
    emptyDir: notEnforced.emptyDir,
    projected: { defaultMode: true, sources: anyValue("secret", "configMap", "downwardAPI", "serviceAccountToken") },
  },
  ...{ containers: container, initContainers: container, securityContext },
};

const imageConfig: KnownFields = {
  ...anyValue("Entrypoint", "Cmd", "Env", "WorkingDir", "User", "Volumes", "StopSignal"),
  // Kubernetes ignores these too. The last two rows are Docker's notes of the container in which it built the image.
  ...anyValue("Labels", "ExposedPorts", "Healthcheck", "OnBuild", "Shell", "StopTimeout", "ArgsEscaped"),
  ...anyValue("Hostname", "Domainname", "Image", "MacAddress", "NetworkDisabled"),
  ...anyValue("AttachStdin", "AttachStdout", "AttachStderr", "Tty", "OpenStdin", "StdinOnce"),
};

/** By their numbers on Linux. Any other would end the watcher that ties a container's processes to this one. */
const stopSignals: Record<string, NodeJS.Signals> = {
  1: "SIGHUP",
  2: "SIGINT",
  3: "SIGQUIT",
  9: "SIGKILL",
  15: "SIGTERM",
};

/** An image may give it as a number, or as a name with or without `SIG`. */
export function stopSignalOf({ StopSignal }: RunConfig): NodeJS.Signals {
  const written = (StopSignal || "SIGTERM").toUpperCase();
  const found = Object.entries(stopSignals).find(([number, name]) => [number, name, name.slice(3)].includes(written));
  if (!found) throw kubeletLacks(`the stop signal ${StopSignal}`);
  return found[1];
}

/** Throws for what this node lacks, and for what any kubelet would refuse. */
export function checkRunnable(own: V1Container, { spec }: Pick<Pod, "spec">, config: RunConfig): void {
  const unknown = unknownField(spec, podSpec, "a Pod's spec") ?? unknownField(config, imageConfig, "an image's config");
  if (unknown) throw kubeletLacks(unknown);
  stopSignalOf(config);

  const { runAsNonRoot, runAsUser } = { ...spec.securityContext, ...own.securityContext };
  if (!runAsNonRoot) return;
  const user = String(runAsUser ?? (config.User?.split(":")[0] || 0));
  if (user === "0") throw new Error("container has runAsNonRoot and image will run as root");
  if (!/^\d+$/.test(user)) {
    throw new Error(
      `container has runAsNonRoot and image has non-numeric user (${user}), cannot verify user is non-root`,
    );
  }
}
