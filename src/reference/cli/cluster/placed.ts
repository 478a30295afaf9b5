// Finds functions of any deployer. Whoever uses only raw and keda needs no right to Knative's Services.
import { type KubeClient, unlessAbsent } from "../../../kube/client.ts";
import { type Deployment, deployments } from "../../../kube/core.ts";
import { knativeServices } from "../../../kube/knative.ts";
import { type ApiError, hasStatus } from "../../../kube/transport.ts";
import { isPlain, isPlainDeployer, PLAIN_SELECTOR, type Placed } from "../../api/deployers.ts";
import { type FunctionRef, NAME_LABEL } from "../names.ts";
import { unlessUnavailable } from "./tolerate.ts";

/** A refusal is thrown where the function may be a Knative one: unless another is found, or `deployer` is to write one. */
export async function findPlaced(kube: KubeClient, ref: FunctionRef, deployer?: string): Promise<Placed | undefined> {
  const service = await orRefusal(kube.find(knativeServices, ref));
  if (service && !(service instanceof Error)) return service;
  const plain = await findPlain(kube, ref);
  if (service && !plain && !isPlainDeployer(deployer)) throw service;
  return plain;
}

/** `refusal` says why Knative's functions are left out. */
export async function listPlaced(
  kube: KubeClient,
  namespace: string | undefined,
): Promise<{ found: Placed[]; refusal?: ApiError }> {
  const [services = [], plain] = await Promise.all([
    orRefusal(unlessAbsent(kube.list(knativeServices, { namespace, labelSelector: NAME_LABEL }))),
    unlessUnavailable(kube.list(deployments, { namespace, labelSelector: PLAIN_SELECTOR })),
  ]);
  const others = (plain ?? []).filter(isPlain);
  if (!(services instanceof Error)) return { found: [...services, ...others] };
  if (!plain) throw services;
  return { found: others, refusal: services };
}

/** Says whether there was anything. A Deployment takes with it what it owns. */
export async function removePlaced(kube: KubeClient, ref: FunctionRef): Promise<boolean> {
  const removedService = await orRefusal(kube.delete(knativeServices, ref));
  const plain = await findPlain(kube, ref);
  if (plain) return kube.delete(deployments, ref, { preconditions: { uid: plain.metadata.uid } });
  if (removedService instanceof Error) throw removedService;
  return removedService;
}

async function findPlain(kube: KubeClient, ref: FunctionRef): Promise<Deployment | undefined> {
  const found = await unlessUnavailable(kube.get(deployments, ref));
  return isPlain(found) ? found : undefined;
}

function orRefusal<T>(request: Promise<T>): Promise<T | ApiError> {
  return request.catch((error) => {
    if (hasStatus(error, 403)) return error;
    throw error;
  });
}
