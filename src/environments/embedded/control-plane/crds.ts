import type { KubeClient } from "../../../kube/client.ts";
import { customResourceDefinitions } from "../../../kube/core.ts";
import { applyManifests, type Manifest } from "../../../kube/manifests.ts";
import { timestamp } from "../../../kube/objects.ts";

/**
 * Applies CRDs and dates them back. In a CRD's first five seconds the API server holds every creation for two, so that
 * other API servers can learn of it. Here there are none.
 */
export async function serveAtOnce(kube: KubeClient, crds: Manifest[], signal: AbortSignal): Promise<void> {
  await applyManifests(kube, crds, signal);
  const lastTransitionTime = timestamp(new Date(Date.now() - 60_000));
  await Promise.all(
    crds.map(async ({ metadata }) => {
      const { status } = await kube.get(customResourceDefinitions, metadata);
      const conditions = status?.conditions?.map((condition) => ({ ...condition, lastTransitionTime }));
      await kube.patch(customResourceDefinitions, metadata, { status: { conditions } }, "status");
    }),
  );
}
