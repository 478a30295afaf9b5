import { ambientClient } from "../../../kube/ambient.ts";
import { removeFunction } from "../cluster/remove.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { chooseTarget, locate } from "../target.ts";

export async function run(flags: Flags, context: Context): Promise<void> {
  const all = flags.boolean("all") ?? true;
  const target = await chooseTarget(flags, context);
  using kube = ambientClient(context.env);
  const ref = await locate(target, kube, context);
  if (!(await removeFunction(kube, ref, all, context))) {
    throw new Error(`no remover handled ${ref.name} in ${ref.namespace}: the function was not found`);
  }
  context.say(`Function ${ref.name} removed from namespace "${ref.namespace}"`);
  if (!target.local) return;
  const { saveFuncYaml } = await import("../../func-yaml/index.ts");
  await saveFuncYaml(target.local.dir, { "deploy.namespace": undefined, "deploy.deployer": undefined });
}
