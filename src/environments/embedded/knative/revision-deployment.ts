import type { V1Probe } from "@kubernetes/client-node";
import type { Deployment } from "../../../kube/core.ts";
import type { Revision } from "../../../kube/knative.ts";
import type { Draft } from "../../../kube/objects.ts";
import { goDuration } from "../../../util/go-formats.ts";
import { childName } from "../controllers/formats.ts";
import { replicasOf } from "./autoscaling.ts";
import { serving } from "./names.ts";

const DEFAULT_PORT = 8080;

export function deploymentFor({ metadata, spec }: Revision, image: string): Draft<Deployment> {
  const { containerConcurrency: _concurrency, timeoutSeconds, containers, ...podSpec } = spec;
  const [container = {}] = containers;
  const port = container.ports?.[0]?.containerPort || DEFAULT_PORT;
  const onPort = (probe: V1Probe | undefined): V1Probe | undefined =>
    probe && {
      ...probe,
      httpGet: probe.httpGet && { ...probe.httpGet, port },
      tcpSocket: probe.tcpSocket && { port },
    };
  const env = Object.entries({
    PORT: String(port),
    K_REVISION: metadata.name,
    K_CONFIGURATION: metadata.labels?.[serving.configuration],
    K_SERVICE: metadata.labels?.[serving.service],
  }).map(([name, value]) => ({ name, value }));
  const served = {
    ...container,
    name: container.name ?? "user-container",
    image,
    ports: [{ name: "user-port", containerPort: port }],
    env: [...(container.env ?? []), ...env],
    startupProbe: onPort(container.startupProbe),
    readinessProbe: onPort(container.readinessProbe),
    livenessProbe: onPort(container.livenessProbe),
    terminationMessagePolicy: "FallbackToLogsOnError",
  };

  const matchLabels = { [serving.revisionUid]: metadata.uid };
  const labels = { app: metadata.name, ...metadata.labels, [serving.revision]: metadata.name, ...matchLabels };
  const { annotations } = metadata;
  const deadlineMs = goDuration(annotations?.[serving.progressDeadline] ?? "600s") ?? 0;
  return {
    metadata: { name: childName(metadata.name, "-deployment"), labels, annotations },
    spec: {
      replicas: replicasOf(annotations),
      progressDeadlineSeconds: Math.ceil(deadlineMs / 1000),
      selector: { matchLabels },
      template: {
        metadata: { labels, annotations },
        spec: { ...podSpec, terminationGracePeriodSeconds: timeoutSeconds, containers: [served] },
      },
    },
  };
}
