import { once } from "node:events";
import { createInterface } from "node:readline";
import { ambientClient } from "../../../kube/ambient.ts";
import { type KubeClient, pathOf } from "../../../kube/client.ts";
import { type Pod, pods } from "../../../kube/core.ts";
import { Informer } from "../../../kube/informer.ts";
import { knativeServices } from "../../../kube/knative.ts";
import { messageOf } from "../../../util/errors.ts";
import type { Context } from "../context.ts";
import { parseDuration } from "../duration.ts";
import type { Flags } from "../flags.ts";
import { chooseTarget, locate } from "../target.ts";

/** Follows the function's pods, those that start later too, until it is interrupted. */
export async function run(flags: Flags, context: Context): Promise<void> {
  const since = parseDuration(flags.text("since") || context.env.FUNC_LOGS_SINCE || "1m", "--since");
  const sinceTime = new Date(Date.now() - since).toISOString();
  const target = await chooseTarget(flags, context, flags.text("name"));
  using kube = ambientClient(context.env);
  const { name, namespace } = await locate(target, kube, context);
  if (!(await kube.find(knativeServices, { name, namespace })))
    throw new Error(
      `the Knative Service ${name} was not found in namespace ${namespace}, and logs follows no other kind`,
    );

  const followed = new Set<string>();
  const follow = (pod: Pod): void => {
    const container = pod.status?.containerStatuses?.find(({ name }) => name !== "queue-proxy");
    const run = `${pod.metadata.uid} ${container?.restartCount}`;
    if (!(container?.state?.running ?? container?.state?.terminated) || followed.has(run)) return;
    followed.add(run);
    printLog(kube, pod, { container: container.name, sinceTime }, context).catch((error) => {
      if (!context.signal.aborted)
        context.say(`Warning: the log of ${pod.metadata.name} broke off: ${messageOf(error)}`);
    });
  };
  await using informer = new Informer(kube, pods, {
    namespace,
    labelSelector: `serving.knative.dev/service=${name}`,
    onChange: ({ type, object }) => type !== "deleted" && follow(object),
  });
  await informer.synced;
  if (!context.signal.aborted) await once(context.signal, "abort");
}

async function printLog(kube: KubeClient, pod: Pod, query: object, { signal, print }: Context): Promise<void> {
  const path = pathOf(pods, pod.metadata, "log");
  const input = await kube.requestStream({ path, query: { ...query, follow: true }, idleMs: 0, signal });
  // By lines, so that those of two pods do not mix.
  for await (const line of createInterface({ input })) print(`${line}\n`);
}
