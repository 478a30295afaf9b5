import type { KubeClient } from "../../../kube/client.ts";
import { secrets, volumeClaims } from "../../../kube/core.ts";
import type { Resource } from "../../../kube/objects.ts";
import { pipelineRuns, pipelines } from "../../../kube/tekton.ts";
import { functions } from "../../api/function.ts";
import type { Context } from "../context.ts";
import { type FunctionRef, NAME_LABEL, ownedBy } from "../names.ts";
import { removePlaced } from "./placed.ts";
import { unlessUnavailable } from "./tolerate.ts";

/**
 * Removes a function's Service or Deployment and, with `all`, whatever else a func CLI made for it. Says whether there was anything.
 * It needs no cluster-wide rights and no `deletecollection`, and Tekton and the operator may be absent.
 */
export async function removeFunction(
  kube: KubeClient,
  ref: FunctionRef,
  all: boolean,
  { say }: Context,
): Promise<boolean> {
  const removedService = await removePlaced(kube, ref);
  if (!all) return removedService;

  // A Function that somebody wrote by hand has no label. It stays, and so does a Secret that it still names.
  const others = ((await unlessUnavailable(kube.list(functions, { namespace: ref.namespace }))) ?? []).filter(
    ({ metadata }) => metadata.labels?.[NAME_LABEL] !== ref.name && !metadata.deletionTimestamp,
  );
  const inUse = new Set(others.map(({ spec }) => spec?.registry?.authSecretRef?.name));
  const owner = others.find(({ spec, status }) => spec?.source && status?.name === ref.name);
  if (owner)
    say(`Warning: the Function "${owner.metadata.name}" will deploy it again; delete that to remove it for good`);

  let removed = removedService;
  for (const resource of [functions, pipelineRuns, pipelines, volumeClaims, secrets] as Resource[]) {
    for (const { metadata } of (await unlessUnavailable(kube.list(resource, ownedBy(ref)))) ?? []) {
      if (metadata.deletionTimestamp || (resource === secrets && inUse.has(metadata.name))) continue;
      const deleted = await unlessUnavailable(kube.delete(resource, metadata));
      if (deleted === undefined) say(`Warning: not allowed to delete the ${resource.kind} "${metadata.name}"`);
      removed ||= Boolean(deleted);
    }
  }
  return removed;
}
