import { ambientClient } from "../../../kube/ambient.ts";
import { deployerOf, urlOf } from "../../api/deployers.ts";
import { COMMIT_LABEL, MIDDLEWARE_LABEL } from "../../image/labels.ts";
import { asUpstream } from "../as-upstream.ts";
import { deployedService, inspect, inspectAsUpstream } from "../cluster/inspect.ts";
import { subscriptionsOf } from "../cluster/triggers.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { FORMATS, toYaml } from "../output.ts";
import { chooseTarget, locate } from "../target.ts";

/** Operators read stdout and stderr as one, so nothing is ever said besides the result. */
export async function run(flags: Flags, context: Context): Promise<void> {
  const format = flags.choice("output", FORMATS);
  const target = await chooseTarget(flags, context);
  using kube = ambientClient(context.env);
  const ref = await locate(target, kube, context);
  const service = await deployedService(kube, ref);
  const route = urlOf(service) ?? "";
  if (format === "url") return context.print(route && `${route}\n`);

  const { image, labels, ready, error } = await (asUpstream(context) ? inspectAsUpstream : inspect)(
    kube,
    service,
    context,
  );
  const subscriptions = await subscriptionsOf(kube, service);
  context.signal.throwIfAborted();
  const info = {
    routes: route ? [route] : [],
    ...ref,
    image,
    deployer: deployerOf(service),
    subscriptions: subscriptions.length > 0 ? subscriptions : null,
    labels: service.metadata.labels ?? {},
    middleware: { version: labels[MIDDLEWARE_LABEL] ?? "", error },
    revision: labels[COMMIT_LABEL],
    generation: service.metadata.generation,
    ready: ready.toLowerCase(),
  };
  if (format === "json") return context.print(`${JSON.stringify({ Route: route, ...info })}\n`);
  if (format === "yaml") return context.print(await toYaml({ route, ...info }));

  const sections: [plain: string, human: string, values: string[]][] = [
    ["Name", "Function name", [info.name]],
    ["Image", "Function is built in image", [info.image]],
    ["Namespace", "Function is deployed in namespace", [info.namespace]],
    ["Route", "Routes", info.routes],
    ["Ready", "Function is ready", [info.ready]],
    ["Deployer", "Deployer", [info.deployer]],
    ["Middleware", "Middleware", [info.middleware.version || `unknown${error ? ` (${error})` : ""}`]],
    ["Label", "Labels", Object.entries(info.labels).map((pair) => pair.join(format === "plain" ? " " : ": "))],
  ];
  const events = subscriptions.map(({ source, type, broker }) => `${source} ${type} ${broker}`);
  if (events.length > 0) sections.push(["Subscription", "Subscriptions (Source, Type, Broker)", events]);
  for (const [plain, human, values] of sections) {
    const lines =
      format === "plain"
        ? values.map((value) => `${plain} ${value}`)
        : [`${human}:`, ...values.map((value) => `  ${value}`)];
    context.print(lines.map((line) => `${line}\n`).join(""));
  }
}
