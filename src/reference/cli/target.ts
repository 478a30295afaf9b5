import { contextNamespace } from "../../kube/ambient.ts";
import type { KubeClient } from "../../kube/client.ts";
import { UsageError } from "../../util/errors.ts";
import type { Context } from "./context.ts";
import type { Flags } from "./flags.ts";
import { readGlobalConfig } from "./global-config.ts";
import { functionDir, type LocalFunction, loadLocalFunction } from "./local-function.ts";
import { checkFunctionName, checkNamespace, type FunctionRef } from "./names.ts";
import { unfinishedIn } from "./unfinished.ts";

/** A deployed function, as a name or a directory identifies it. */
export interface Target {
  name: string;
  namespace: string | undefined;
  local?: LocalFunction;
}

export async function chooseTarget(flags: Flags, context: Context, name = flags.operands[0]): Promise<Target> {
  if (name !== undefined) {
    if (flags.has("path")) throw new UsageError("give either a name or --path, and not both");
    return { name: checkFunctionName(name), namespace: flags.text("namespace") };
  }
  if (flags.has("namespace")) throw new UsageError("must also specify a name when specifying a namespace");
  const local = await loadLocalFunction(functionDir(flags, context));
  const { config } = local;
  return {
    name: config.name,
    namespace:
      config.deploy.namespace ?? (await unfinishedIn(local.dir))[0] ?? flags.text("namespace") ?? config.namespace,
    local,
  };
}

export async function locate({ name, namespace }: Target, kube: KubeClient, context: Context): Promise<FunctionRef> {
  return { name, namespace: await namespaceOrDefault(namespace, kube, context) };
}

export async function namespaceOrDefault(
  wanted: string | undefined,
  kube: KubeClient,
  { env }: Context,
): Promise<string> {
  return checkNamespace(wanted || contextNamespace(kube) || (await readGlobalConfig(env)).namespace || "default");
}
