import type { KubeClient } from "../kube/client.ts";
import { customResourceDefinitions } from "../kube/core.ts";
import { type Condition, type KubeObject, resource } from "../kube/objects.ts";

export interface ClusterNode extends KubeObject {
  status?: {
    conditions?: Condition[];
    addresses?: { type: string; address: string }[];
    nodeInfo?: { architecture: string; containerRuntimeVersion: string };
  };
}

export const nodes = resource<ClusterNode>("v1", "Node", "nodes");

/** What the harness itself needs. Knative may need more. */
export const OLDEST_MINOR = 31;

/** The server's version. Throws if it is older than those that are supported. */
export async function kubernetesVersion(kube: KubeClient, signal: AbortSignal): Promise<string> {
  const { gitVersion } = await kube.request<{ gitVersion: string }>({ path: "/version", signal, idleMs: 15_000 });
  if (Number(/^v1\.(\d+)/.exec(gitVersion)?.[1]) < OLDEST_MINOR) {
    throw new Error(`the cluster runs Kubernetes ${gitVersion}; 1.${OLDEST_MINOR} or later is needed`);
  }
  return gitVersion;
}

/** The versions of Tekton and Knative, as their releases label their CRDs. */
export async function platformVersions(kube: KubeClient): Promise<{ tekton: string; knative: string }> {
  const label = async (name: string, key: string): Promise<string> =>
    (await kube.get(customResourceDefinitions, { name })).metadata.labels?.[key] ?? "unknown";
  return {
    tekton: await label("pipelineruns.tekton.dev", "pipeline.tekton.dev/release"),
    knative: await label("services.serving.knative.dev", "app.kubernetes.io/version"),
  };
}
