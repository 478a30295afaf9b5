import { UsageError } from "../../../util/errors.ts";
import { faultsOf, saveFuncYaml } from "../../func-yaml/index.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { functionDir, loadLocalFunction } from "../local-function.ts";

/** As upstream, the filters join those of an earlier subscription to the same Broker. */
export async function run(flags: Flags, context: Context): Promise<void> {
  const source = flags.text("source") || "default";
  const asked = Object.fromEntries(flags.all("filter").map(parseFilter));
  const { dir, config } = await loadLocalFunction(functionDir(flags, context));
  const before = config.deploy.subscriptions;
  const earlier = before.findIndex((subscription) => subscription.source === source);
  const at = earlier < 0 ? before.length : earlier;
  const subscriptions = before.toSpliced(at, 1, { source, filters: { ...before[at]?.filters, ...asked } });

  const faults = faultsOf({ ...config, deploy: { ...config.deploy, subscriptions } });
  const fault = faults.find((text) => text.startsWith(`deploy.subscriptions.${at}.`));
  if (fault) throw new UsageError(`func.yaml: ${fault}`);
  await saveFuncYaml(dir, { "deploy.subscriptions": subscriptions });
}

function parseFilter(filter: string): [name: string, value: string] {
  const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(filter) ?? [];
  if (!name) throw new UsageError(`--filter takes NAME=VALUE, and not "${filter}"`);
  return [name, value];
}
