import { functions } from "../contract/function-api.ts";
import { followedKinds } from "../contract/kinds.ts";
import type { EnvironmentInfo } from "../environments/environment.ts";
import { type KubeClient, unlessAbsent } from "../kube/client.ts";
import { namespaces, serviceAccounts } from "../kube/core.ts";
import { hasStatus } from "../kube/transport.ts";
import { ownerLabels } from "../subjects/ownership.ts";

/** `onCreated` is called as soon as there is something to remove. */
export async function createNamespace(
  kube: KubeClient,
  environment: EnvironmentInfo,
  name: string,
  onCreated: () => void,
): Promise<void> {
  await kube.create(namespaces, { metadata: { name, labels: ownerLabels(environment) } });
  onCreated();
  // The controller manager would do this, but a moment later, and not every environment has one.
  await kube.create(serviceAccounts, { metadata: { namespace: name, name: "default" } }).catch((error) => {
    if (!hasStatus(error, 409)) throw error;
  });
}

export interface Removal {
  /** False where the whole cluster is about to go, and its node stops the Pods of a namespace that is terminating. */
  sweep: boolean;
}

/** Stops all work in the namespace and asks for its deletion, which takes seconds and is not awaited. */
export async function removeNamespace(kube: KubeClient, namespace: string, { sweep }: Removal): Promise<void> {
  for (const { metadata } of (await unlessAbsent(kube.list(functions, { namespace }))) ?? []) {
    await kube.delete(functions, metadata);
    // The operator that would clear the finalizer may be stopped, or may be the fault under test.
    await unlessAbsent(kube.patch(functions, metadata, { metadata: { finalizers: null } }));
  }
  await Promise.all(
    followedKinds
      .filter(({ runs }) => runs)
      .map(async ({ resource }) => {
        for (const { metadata } of await kube.list(resource, { namespace })) await kube.delete(resource, metadata);
      }),
  );
  if (!sweep) await keepTerminating(kube, namespace);
  await kube.delete(namespaces, { name: namespace }).catch((error) => {
    // It is already terminating.
    if (!hasStatus(error, 409)) throw error;
  });
  // Their tokens end with them, and the namespace may be emptied much later or never.
  for (const { metadata } of await kube.list(serviceAccounts, { namespace }))
    await kube.delete(serviceAccounts, metadata);
}

/**
 * The namespace controller makes over a hundred requests to empty a namespace, more than most scenarios do. It passes
 * over one without its finalizer. Ours keeps that one terminating, so that nothing can be created there.
 */
async function keepTerminating(kube: KubeClient, name: string): Promise<void> {
  const found = await kube.find(namespaces, { name });
  if (!found || found.metadata.deletionTimestamp) return;
  const metadata = { name, labels: found.metadata.labels, finalizers: ["func-conformance.dev/unswept"] };
  await kube.replace(namespaces, { metadata, spec: { finalizers: [] } }, "finalize");
}
