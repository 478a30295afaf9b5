import type { V1PolicyRule } from "@kubernetes/client-node";
import type { ApiRequest } from "../environments/services.ts";
import type { KubeClient } from "../kube/client.ts";
import type { ObjectRef } from "../kube/objects.ts";
import { poll } from "../util/poll.ts";
import { bindingsOf, type OperatorManifest, rulesOf } from "./operator-manifest.ts";

/** The rights that the manifest grants and none of these requests needed, such as `delete secrets`. */
export function unusedRights(manifest: OperatorManifest, requests: ApiRequest[]): string[] {
  const covers = (granted: string, used: string): boolean => granted === "*" || granted === used;
  const unused = bindingsOf(manifest)
    .flatMap((binding) => rulesOf(manifest, binding))
    .flatMap(({ apiGroups = [], resources = [], verbs }) =>
      apiGroups.flatMap((group) => resources.flatMap((resource) => verbs.map((verb) => ({ group, resource, verb })))),
    )
    .filter(
      ({ group, resource, verb }) =>
        !requests.some(
          (used) => covers(group, used.group) && covers(resource, used.resource) && covers(verb, used.verb),
        ),
    )
    .map(
      ({ group, resource, verb }) =>
        `${verb} ${resource.replace(/^[^/]+/, (name) => (group ? `${name}.${group}` : name))}`,
    );
  return [...new Set(unused)].sort();
}

/** Waits until the authoriser, which works from a cache and cannot be watched, has seen a new binding. */
export async function awaitRight(
  kube: KubeClient,
  account: ObjectRef,
  rules: V1PolicyRule[],
  namespace: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const rule = rules.find(({ resources }) => resources?.length);
  if (!rule) return;
  const [resource, subresource] = rule.resources?.[0]?.split("/") ?? [];
  const spec = {
    user: `system:serviceaccount:${account.namespace}:${account.name}`,
    resourceAttributes: {
      namespace,
      group: rule.apiGroups?.[0],
      resource,
      subresource,
      name: rule.resourceNames?.[0],
      verb: rule.verbs[0],
    },
  };
  const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
  const allowed = async (): Promise<boolean> =>
    (await kube.request<{ status: { allowed: boolean } }>({ method: "POST", path, body: { spec } })).status.allowed;
  if (!(await poll(allowed, 30_000, signal))) throw new Error(`${spec.user} did not get its rights within 30s`);
}
