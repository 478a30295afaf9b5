import { ambientClient } from "../../../kube/ambient.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { isDeployment } from "../../api/deployers.ts";
import { saveFuncYaml } from "../../func-yaml/index.ts";
import { findPlaced } from "../cluster/placed.ts";
import { removeFunction } from "../cluster/remove.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import type { FunctionRef } from "../names.ts";
import { chooseTarget, locate } from "../target.ts";
import { forgetUnfinished, unfinishedIn } from "../unfinished.ts";

export async function run(flags: Flags, context: Context): Promise<void> {
  const all = flags.boolean("all") ?? true;
  const target = await chooseTarget(flags, context);
  const { local } = target;
  using kube = ambientClient(context.env);
  const ref = await locate(target, kube, context);

  let found = false;
  for (const namespace of new Set([ref.namespace, ...(local ? await unfinishedIn(local.dir) : [])])) {
    const there = { name: ref.name, namespace };
    if (namespace !== ref.namespace && (await hasServed(kube, there))) {
      context.say(
        `Warning: it also runs in namespace "${namespace}"; remove it with delete -n ${namespace} ${ref.name}`,
      );
    } else if (await removeFunction(kube, there, all, context)) {
      found = true;
      context.say(`Function ${ref.name} removed from namespace "${namespace}"`);
    }
    if (local && all) await forgetUnfinished(local.dir, namespace);
  }
  if (!found) throw new Error(`no remover handled ${ref.name} in ${ref.namespace}: the function was not found`);
  if (local) await saveFuncYaml(local.dir, { "deploy.namespace": undefined, "deploy.deployer": undefined });
}

/** If so, it is no longer what a failed deploy left, and may be somebody else's. */
async function hasServed(kube: KubeClient, ref: FunctionRef): Promise<boolean> {
  const found = await findPlaced(kube, ref);
  return Boolean(
    found && (isDeployment(found) ? found.status?.availableReplicas : found.status?.latestReadyRevisionName),
  );
}
