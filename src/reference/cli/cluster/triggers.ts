// The Triggers through which a function gets the events that func.yaml subscribes it to.
import { createHash } from "node:crypto";
import { type KubeClient, unlessAbsent } from "../../../kube/client.ts";
import { type Destination, type Trigger, triggers } from "../../../kube/eventing.ts";
import type { Draft } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { UsageError } from "../../../util/errors.ts";
import { isDeployment, type Placed, urlOf } from "../../api/deployers.ts";
import type { FuncYaml } from "../../func-yaml/index.ts";
import { type FunctionRef, functionLabels } from "../names.ts";
import { findPlaced } from "./placed.ts";
import { unlessUnavailable } from "./tolerate.ts";

/** Refuses subscriptions that could not be written. A function without any needs neither Eventing nor a right to it. */
export async function checkEventing(kube: KubeClient, namespace: string, { deploy }: FuncYaml): Promise<void> {
  if (deploy.subscriptions.length === 0 || (await unlessAbsent(kube.list(triggers, { namespace })))) return;
  throw new UsageError("the function has subscriptions, and the cluster has no Knative Eventing");
}

/** Leaves the function owning one Trigger for each subscription. It removes the others last, so that no event is lost. */
export async function syncTriggers(kube: KubeClient, ref: FunctionRef, config: FuncYaml): Promise<void> {
  const present = await triggersIn(kube, ref.namespace);
  if (present.length === 0 && config.deploy.subscriptions.length === 0) return;
  const placed = await findPlaced(kube, ref);
  if (!placed) throw new Error(`the function ${ref.name} was deleted meanwhile`);
  const wanted = draftsFor(placed, config);
  for (const draft of wanted) {
    await kube.create(triggers, draft).catch((error) => {
      if (!hasStatus(error, 409)) throw error;
    });
  }
  for (const { metadata } of present) {
    const isOwn = metadata.ownerReferences?.some(({ uid }) => uid === placed.metadata.uid);
    if (isOwn && !wanted.some((draft) => draft.metadata.name === metadata.name)) await kube.delete(triggers, metadata);
  }
}

/** What `describe` shows of the Triggers that lead to the function, whoever wrote them. */
export async function subscriptionsOf(
  kube: KubeClient,
  placed: Placed,
): Promise<{ source: string; type: string; broker: string }[]> {
  const { name, namespace } = placed.metadata;
  const leadsHere = ({ ref, uri = "" }: Destination): boolean =>
    ref
      ? ref.name === name && ref.namespace === namespace
      : [urlOf(placed), `http://${name}.${namespace}.svc`].includes(
          uri.replace(".cluster.local", "").replace(/\/$/, ""),
        );
  return (await triggersIn(kube, namespace))
    .filter(({ spec }) => leadsHere(spec.subscriber))
    .map(({ spec: { broker, filter } }) => {
      const { source = "", type = "" } = filter?.attributes ?? {};
      return { source, type, broker };
    });
}

async function triggersIn(kube: KubeClient, namespace: string | undefined): Promise<Trigger[]> {
  return (await unlessUnavailable(kube.list(triggers, { namespace }))) ?? [];
}

/** A Trigger is named after all that it says, so an unchanged subscription keeps its own. */
function draftsFor(placed: Placed, config: FuncYaml): Draft<Trigger>[] {
  const { apiVersion, kind, metadata } = placed;
  const { name, namespace, uid } = metadata;
  // With keda that URL leads through the interceptor, which wakes a function that has been scaled to zero.
  const subscriber = isDeployment(placed) ? { uri: urlOf(placed) } : { ref: { apiVersion, kind, name } };
  return config.deploy.subscriptions.map(({ source, filters }) => {
    const content = JSON.stringify([uid, subscriber, source, Object.entries(filters).sort()]);
    const suffix = createHash("sha256").update(content).digest("hex").slice(0, 10);
    return {
      metadata: {
        // Eventing puts it into a label.
        name: `${name.slice(0, 40)}-trigger-${suffix}`,
        namespace,
        labels: functionLabels(config),
        ownerReferences: [{ apiVersion, kind, name, uid }],
      },
      spec: { broker: source, filter: { attributes: filters }, subscriber },
    };
  });
}
