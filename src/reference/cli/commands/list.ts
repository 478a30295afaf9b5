import { ambientClient } from "../../../kube/ambient.ts";
import { revisions } from "../../../kube/knative.ts";
import { keyOf } from "../../../kube/objects.ts";
import { UsageError } from "../../../util/errors.ts";
import { deployerOf, isDeployment, urlOf } from "../../api/deployers.ts";
import { readiness } from "../cluster/inspect.ts";
import { listPlaced } from "../cluster/placed.ts";
import { unlessUnavailable } from "../cluster/tolerate.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { NAME_LABEL, RUNTIME_LABEL } from "../names.ts";
import { FORMATS, table, toYaml } from "../output.ts";
import { namespaceOrDefault } from "../target.ts";

export async function run(flags: Flags, context: Context): Promise<void> {
  const format = flags.choice("output", FORMATS);
  const everywhere = flags.boolean("all-namespaces");
  if (everywhere && flags.has("namespace"))
    throw new UsageError("both --namespace and --all-namespaces were given; use only one");
  using kube = ambientClient(context.env);
  const namespace = everywhere ? undefined : await namespaceOrDefault(flags.text("namespace"), kube, context);
  const selection = { namespace, labelSelector: NAME_LABEL };
  const [{ found: services, refusal }, all = []] = await Promise.all([
    listPlaced(kube, namespace),
    unlessUnavailable(kube.list(revisions, selection)),
  ]);
  if (refusal) context.say(`Warning: functions of the knative deployer are left out: ${refusal.message}`);
  const replicas = new Map(all.map(({ metadata, status }) => [keyOf(metadata), status?.actualReplicas]));

  const items = services.map((service) => {
    const { name, namespace = "", labels } = service.metadata;
    return {
      name,
      namespace,
      runtime: labels?.[RUNTIME_LABEL] ?? "",
      url: urlOf(service) ?? "",
      ready: readiness(service),
      deployer: deployerOf(service),
      replicas:
        (isDeployment(service)
          ? service.status?.readyReplicas
          : replicas.get(keyOf({ namespace, name: service.status?.latestReadyRevisionName ?? "" }))) ?? 0,
    };
  });
  if (format === "json") return context.print(`${JSON.stringify(items)}\n`);
  if (format === "yaml") return context.print(await toYaml(items));
  if (format === "url") return context.print(items.map(({ url }) => `${url}\n`).join(""));
  if (!items[0]) return context.print(`no functions found${namespace ? ` in namespace '${namespace}'` : ""}\n`);
  const heading = Object.keys(items[0]).map((key) => key.toUpperCase());
  context.print(table([heading, ...items.map((item) => Object.values(item).map(String))]));
}
