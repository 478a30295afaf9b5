import type { KubeClient } from "../../../kube/client.ts";
import { type KnativeService, knativeServices } from "../../../kube/knative.ts";
import { conditionOf } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { isDeployment, resourceOf, urlOf, withImage } from "../../api/deployers.ts";
import type { FunctionRef } from "../names.ts";
import { findPlaced } from "./placed.ts";
import { rollOutPlain, waitForPods } from "./plain-rollout.ts";
import { type Trouble, troubleOf } from "./pod-trouble.ts";
import { type Outcome, type RolloutWait, untilReady } from "./readiness.ts";
import { type Deployment, serviceFor } from "./service-spec.ts";
import { againOnConflict } from "./tolerate.ts";

// After a bad revision has been replaced, Ready stays False for some seconds although all is well.
const SETTLE_MS = 10_000;

interface Written {
  service: KnativeService;
  previous: KnativeService | undefined;
}

/** Deploys with that deployer, waits until it serves, and returns its URL. */
export async function rollOut(
  kube: KubeClient,
  deployment: Deployment,
  deployer: string,
  wait: RolloutWait,
): Promise<string> {
  if (deployer !== "knative") return rollOutPlain(kube, deployment, deployer, wait);
  return waitForRollout(kube, await writeService(kube, deployment), wait);
}

/** Gives a deployed function another image, waits until that serves, and returns its URL. */
export async function replaceImage(
  kube: KubeClient,
  ref: FunctionRef,
  { image, pullSecret }: { image: string; pullSecret: string | undefined },
  wait: RolloutWait,
): Promise<string> {
  const [previous, written] = await againOnConflict(async () => {
    const found = await findPlaced(kube, ref);
    if (!found || found.metadata.deletionTimestamp) throw new Error(`the function ${ref.name} was deleted meanwhile`);
    return [found, (await kube.replace(resourceOf(found), withImage(found, image, pullSecret))) as typeof found];
  });
  if (!isDeployment(written))
    return waitForRollout(kube, { service: written, previous: previous as KnativeService }, wait);
  await waitForPods(kube, written, wait);
  return urlOf(written) ?? "";
}

function writeService(kube: KubeClient, deployment: Deployment): Promise<Written> {
  const ref = { namespace: deployment.namespace, name: deployment.config.name };
  return againOnConflict(async () => {
    const previous = await kube.find(knativeServices, ref);
    if (previous?.metadata.deletionTimestamp) throw new Error(`the Service ${ref.name} is still being deleted`);
    const draft = serviceFor(deployment, previous);
    const service = await (previous ? kube.replace(knativeServices, draft) : kube.create(knativeServices, draft));
    return { service, previous };
  }).catch((error) => {
    const unserved = hasStatus(error, 404) && !/namespaces|serving\.knative\.dev/.test(error.message);
    throw unserved ? new Error("the cluster has no Knative Serving", { cause: error }) : error;
  });
}

/** Waits until what was written serves, and returns its URL. */
function waitForRollout(kube: KubeClient, { service, previous }: Written, wait: RolloutWait): Promise<string> {
  const { namespace, generation = 0 } = service.metadata;
  const replaced =
    previous?.metadata.generation === generation ? undefined : previous?.status?.latestCreatedRevisionName;
  let seen = "Knative has not looked at it";
  let created: string | undefined;
  let unreadySince: number | undefined;

  const decide = (current: KnativeService): Outcome<string> | undefined => {
    const { observedGeneration = 0, latestCreatedRevisionName, url } = current.status ?? {};
    if (observedGeneration < generation) return undefined;
    const ready = conditionOf(current, "Ready");
    if (ready?.status === "True" && url) return { ready: url };

    created = latestCreatedRevisionName === replaced ? undefined : latestCreatedRevisionName;
    const revision = conditionOf(current, "ConfigurationsReady");
    const cause = revision?.status !== "True" && revision?.message ? revision : ready;
    seen = [cause?.reason, cause?.message].filter(Boolean).join(": ") || "its revision has not started";
    unreadySince = ready?.status === "False" ? (unreadySince ?? Date.now()) : undefined;
    const failed = revision?.status === "False" && latestCreatedRevisionName !== replaced;
    return failed || Date.now() - (unreadySince ?? Date.now()) >= SETTLE_MS ? { fault: seen } : undefined;
  };
  // The pods only explain. Whoever may not read them waits for Knative's word.
  const trouble = async (): Promise<Trouble | undefined> =>
    created ? troubleOf(kube, namespace, created).catch(() => undefined) : undefined;
  return untilReady(kube, knativeServices, service, wait, { decide, trouble, seen: () => seen });
}
