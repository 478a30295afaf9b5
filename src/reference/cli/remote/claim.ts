import type { KubeClient } from "../../../kube/client.ts";
import { volumeClaims } from "../../../kube/core.ts";
import type { PipelineRun } from "../../../kube/tekton.ts";
import { UsageError } from "../../../util/errors.ts";
import { type FuncYaml, isQuantity } from "../../func-yaml/index.ts";
import { unlessUnavailable } from "../cluster/tolerate.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";

const DEFAULT_SIZE = "1Gi";

export interface Claim {
  size: string;
  storageClass: string | undefined;
}

/** The volume that a remote build is to work on. Unless one is asked for, it works on the node's disk. */
export function claimOf(flags: Flags, { build }: FuncYaml): Claim | undefined {
  const size = flags.text("pvc-size") ?? build.pvcSize;
  const storageClass = (flags.text("remote-storage-class") ?? build.remoteStorageClass) || undefined;
  if (size && !isQuantity(size)) throw new UsageError("--pvc-size, or build.pvcSize, must be a quantity, such as 2Gi");
  return size || storageClass ? { size: size || DEFAULT_SIZE, storageClass } : undefined;
}

/** Starts a run on a new claim, which goes when the run does. So no build finds what another has left. */
export async function withClaim(
  kube: KubeClient,
  metadata: { namespace: string; name: string; labels: Record<string, string> },
  claim: Claim | undefined,
  { say }: Context,
  start: (claimName?: string) => Promise<PipelineRun>,
): Promise<PipelineRun> {
  if (!claim) return start();
  const resources = { requests: { storage: claim.size } };
  const spec = { accessModes: ["ReadWriteOnce"], storageClassName: claim.storageClass, resources };
  // Many a func.yaml has a size that upstream's CLI once wrote, and func-ref's operator has no right to make claims.
  if (!(await unlessUnavailable(kube.create(volumeClaims, { metadata, spec })))) {
    say("Warning: the volume claim was not allowed, so the build works on the node's disk");
    return start();
  }
  const run = await start(metadata.name).catch(async (error) => {
    await unlessUnavailable(kube.delete(volumeClaims, metadata));
    throw error;
  });
  const owner = { apiVersion: run.apiVersion, kind: run.kind, name: run.metadata.name, uid: run.metadata.uid };
  await unlessUnavailable(kube.patch(volumeClaims, metadata, { metadata: { ownerReferences: [owner] } }));
  return run;
}
