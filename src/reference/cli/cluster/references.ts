import type { KubeClient } from "../../../kube/client.ts";
import { configMaps, secrets, serviceAccounts, volumeClaims } from "../../../kube/core.ts";
import type { RevisionSpec } from "../../../kube/knative.ts";
import type { Resource } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { UsageError } from "../../../util/errors.ts";

/** Refuses a revision that names something absent, which Knative would wait ten minutes for. Unreadable is not absent. */
export async function checkReferences(kube: KubeClient, namespace: string, spec: RevisionSpec): Promise<void> {
  const { env = [], envFrom = [] } = spec.containers[0] ?? {};
  const { volumes = [], imagePullSecrets = [] } = spec;
  const named: [Resource, (string | undefined)[]][] = [
    [secrets, env.map(({ valueFrom }) => valueFrom?.secretKeyRef?.name)],
    [secrets, envFrom.map(({ secretRef }) => secretRef?.name)],
    [secrets, volumes.map(({ secret }) => secret?.secretName)],
    [secrets, imagePullSecrets.map(({ name }) => name)],
    [configMaps, env.map(({ valueFrom }) => valueFrom?.configMapKeyRef?.name)],
    [configMaps, envFrom.map(({ configMapRef }) => configMapRef?.name)],
    [configMaps, volumes.map(({ configMap }) => configMap?.name)],
    [volumeClaims, volumes.map(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName)],
    [serviceAccounts, [spec.serviceAccountName]],
  ];
  const missing = new Set<string>();
  for (const [resource, names] of named) {
    for (const name of new Set(names.filter((name) => name !== undefined))) {
      await kube.get(resource, { namespace, name }).catch((error) => {
        if (hasStatus(error, 404)) missing.add(`${resource.kind} "${name}"`);
        else if (!hasStatus(error, 403)) throw error;
      });
    }
  }
  if (missing.size > 0) {
    throw new UsageError(
      `the function refers to what is not present in namespace "${namespace}": ${[...missing].join(", ")}`,
    );
  }
}
