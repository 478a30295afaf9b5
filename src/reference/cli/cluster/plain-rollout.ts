import { isDeepStrictEqual } from "node:util";
import { type KubeClient, unlessAbsent } from "../../../kube/client.ts";
import { type Deployment as AppsDeployment, deployments, pods } from "../../../kube/core.ts";
import { type HttpScaledObject, httpScaledObjects } from "../../../kube/keda.ts";
import { coreServices } from "../../../kube/network.ts";
import { conditionOf, type Draft, type KubeObject, type Resource } from "../../../kube/objects.ts";
import { UsageError } from "../../../util/errors.ts";
import { bridgeName, deployerOf, isPlain, type Placed, rolloutOf, urlOf } from "../../api/deployers.ts";
import { checkFunctionName, type FunctionRef, ownedBy } from "../names.ts";
import { follow, type Wait } from "./follow.ts";
import { bridgeFor, coreServiceFor, deploymentFor, scaledObjectFor } from "./plain-spec.ts";
import { type Trouble, troubleAmong } from "./pod-trouble.ts";
import { type Outcome, type RolloutWait, untilReady } from "./readiness.ts";
import type { Deployment } from "./service-spec.ts";
import { againOnConflict } from "./tolerate.ts";

/** Refuses a deployer that cannot work here, or that would leave behind what another one made. */
export async function checkDeployer(
  kube: KubeClient,
  ref: FunctionRef,
  deployer: string,
  existing: Placed | undefined,
): Promise<void> {
  const current = existing ? deployerOf(existing) : deployer;
  // keda adds to what raw has made.
  if (current !== deployer && !(current === "raw" && deployer === "keda")) {
    throw new UsageError(
      `the function was deployed with the "${current}" deployer; run func delete before you deploy it with "${deployer}"`,
    );
  }
  if (deployer === "knative") return;
  for (const resource of [deployments, coreServices] as Resource[]) {
    const found = await kube.find(resource, ref);
    if (found && !isPlain(found)) throw new UsageError(`the ${resource.kind} ${ref.name} exists, and is no function's`);
  }
  if (deployer !== "keda") return;
  checkFunctionName(bridgeName(ref));
  if (!(await unlessAbsent(kube.list(httpScaledObjects, ownedBy(ref))))) {
    throw new UsageError("the cluster has no KEDA HTTP add-on");
  }
  const extras: [Resource, string][] = [
    [coreServices, bridgeName(ref)],
    [httpScaledObjects, ref.name],
  ];
  for (const [resource, name] of extras) {
    const found = await kube.find(resource, { ...ref, name });
    const isOwn = found?.metadata.ownerReferences?.some(
      (owner) => owner.kind === "Deployment" && owner.name === ref.name,
    );
    if (found && !isOwn) throw new UsageError(`the ${resource.kind} ${name} exists, and is not this function's`);
  }
}

/** Deploys with raw or keda, waits until that serves, and returns its URL. */
export async function rollOutPlain(
  kube: KubeClient,
  wanted: Deployment,
  deployer: string,
  wait: RolloutWait,
): Promise<string> {
  const ref = { namespace: wanted.namespace, name: wanted.config.name };
  const written = await againOnConflict(async () => {
    const previous = await kube.find(deployments, ref);
    if (previous?.metadata.deletionTimestamp) throw new Error(`the Deployment ${ref.name} is still being deleted`);
    const draft = deploymentFor(wanted, deployer, previous);
    return previous ? kube.replace(deployments, draft) : kube.create(deployments, draft);
  });
  await put(kube, coreServices, coreServiceFor(written));
  await waitForPods(kube, written, wait);
  if (!(await kube.find(coreServices, ref))?.spec.ports?.length) {
    throw new Error(`the Service ${ref.name} has lost its port meanwhile, so nothing leads to the function`);
  }
  // Only now, or KEDA might scale it to zero before it has shown that it starts.
  if (deployer === "keda") {
    await put(kube, coreServices, bridgeFor(written));
    await waitForKeda(kube, await put(kube, httpScaledObjects, scaledObjectFor(written, wanted.config)), wait);
  }
  return urlOf(written) ?? "";
}

function put<T extends KubeObject>(kube: KubeClient, resource: Resource<T>, draft: NoInfer<Draft<T>>): Promise<T> {
  return againOnConflict(async () => {
    const previous = await kube.find(resource, {
      namespace: draft.metadata.namespace,
      name: draft.metadata.name ?? "",
    });
    if (!previous) return kube.create(resource, draft);
    return kube.replace(resource, { ...draft, metadata: { ...previous.metadata, ...draft.metadata } });
  });
}

export async function waitForPods(kube: KubeClient, written: AppsDeployment, wait: RolloutWait): Promise<void> {
  const { name, namespace = "", generation = 0 } = written.metadata;
  let seen = "its Pods have not started";
  const decide = (current: AppsDeployment): Outcome<true> | undefined => {
    if ((current.metadata.generation ?? 0) < generation) return undefined;
    // A failure may be that of the spec before, or may pass.
    const { ready, message } = rolloutOf(current);
    seen = message ?? seen;
    return ready === "True" ? { ready: true } : undefined;
  };
  const { image, env } = written.spec.template.spec.containers[0] ?? {};
  const trouble = async (): Promise<Trouble | undefined> => {
    // The pods only explain. Those of an earlier deploy may be the reason for this one.
    const all = await kube.list(pods, ownedBy({ name, namespace })).catch(() => []);
    const fresh = all.filter(({ spec: { containers } }) =>
      isDeepStrictEqual([containers[0]?.image, containers[0]?.env], [image, env]),
    );
    return troubleAmong(kube, fresh);
  };
  await untilReady(kube, deployments, written, wait, { decide, trouble, seen: () => seen });
}

async function waitForKeda(kube: KubeClient, { metadata }: HttpScaledObject, wait: Wait): Promise<void> {
  let seen = "KEDA has not looked at it";
  const decide = (current: HttpScaledObject | undefined): true | undefined => {
    const ready = conditionOf(current, "Ready");
    seen = ready?.message ?? seen;
    return ready?.status === "True" || undefined;
  };
  if (await follow(kube, httpScaledObjects, metadata, decide, wait)) return;
  throw new Error(
    `the HTTPScaledObject ${metadata.name} did not become ready within ${wait.timeoutMs / 1000}s: ${seen}`,
  );
}
