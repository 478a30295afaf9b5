import { unlessAbsent } from "../../../kube/client.ts";
import { deployments, secrets } from "../../../kube/core.ts";
import { knativeServices } from "../../../kube/knative.ts";
import { type KubeObject, keyOf, type OwnerReference } from "../../../kube/objects.ts";
import { pipelineRuns } from "../../../kube/tekton.ts";
import { isPlain } from "../../api/deployers.ts";
import { type FunctionObject, functions, gitLocation } from "../../api/function.ts";
import type { Neighbour, Pass } from "../context.ts";
import { FINALIZER, NAME_LABEL } from "../names.ts";

/** A plain reference. An object with several goes when the last of its owners does. */
export function ownerReference({ apiVersion, kind, metadata: { name, uid } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid };
}

export async function setFinalizer({ kube }: Pass, fn: FunctionObject, wanted: boolean): Promise<FunctionObject> {
  const { finalizers: present = [], resourceVersion } = fn.metadata;
  if (present.includes(FINALIZER) === wanted) return fn;
  const finalizers = wanted ? [...present, FINALIZER] : present.filter((name) => name !== FINALIZER);
  return kube.patch(functions, fn.metadata, { metadata: { resourceVersion, finalizers } });
}

/** Works from the status alone and creates nothing, so it needs no repository, Secret or workload. */
export async function finalize(pass: Pass, fn: FunctionObject, namespaceIsGoing: boolean): Promise<void> {
  await pass.builds.cancel(keyOf(fn.metadata), "the Function was deleted");
  if (!fn.metadata.finalizers?.includes(FINALIZER)) return;
  // Upstream's operator set the same finalizer, and recorded only the name.
  const { owned = [], inspection, name } = fn.status ?? {};
  const names = !inspection && name && fn.spec.source ? [name] : owned;
  if (!namespaceIsGoing) await removeWorkloads(pass, fn, names);
  await setFinalizer(pass, fn, false);
}

/** Removes these workloads and what their builds left, except those that another Function owns or runs too. */
export async function removeWorkloads(pass: Pass, fn: FunctionObject, names: string[]): Promise<void> {
  const { kube, cli, namespace, signal, log } = pass;
  for (const name of names) {
    const claims = ({ spec, status }: Neighbour): boolean | undefined =>
      spec?.repository ? status?.name === name : status?.owned?.includes(name);
    if (pass.neighbours().some(claims)) continue;
    // Upstream's func leaves Pipelines and volumes too.
    if (!cli.pinsSource && !(cli.release instanceof Error)) await cli.delete(namespace, name, signal);

    const selection = { namespace, labelSelector: `${NAME_LABEL}=${name}`, metadataOnly: true };
    const usersOwn = [fn.spec.registry?.authSecretRef?.name, gitLocation(fn.spec)?.secret];
    for (const run of await unlessUnserved(kube.list(pipelineRuns, selection))) {
      await kube.delete(pipelineRuns, run.metadata);
    }
    for (const { metadata } of await kube.list(secrets, selection)) {
      if (!usersOwn.includes(metadata.name)) await kube.delete(secrets, metadata);
    }
    const isDeployment = isPlain(await kube.find(deployments, { namespace, name }));
    if (isDeployment && (await kube.delete(deployments, { namespace, name })))
      log.info(`removed the Deployment ${name}`);
    if (await kube.delete(knativeServices, { namespace, name })) log.info(`removed the workload ${name}`);
  }
}

/** A cluster without Tekton has no builds to remove. */
async function unlessUnserved<T>(list: Promise<T[]>): Promise<T[]> {
  return (await unlessAbsent(list)) ?? [];
}
