import { setTimeout as delay } from "node:timers/promises";
import type { KubeClient } from "../../../kube/client.ts";
import { watchUntil } from "../../../kube/informer.ts";
import type { KubeObject, ObjectRef, Resource } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";

export interface Wait {
  timeoutMs: number;
  signal: AbortSignal;
}

const ROUND_MS = 5_000;
const POLL_MS = 1_000;

/**
 * Follows an object until `decide` returns something; resolves with nothing when the time is up. The object is read
 * afresh every few seconds, so a watch that is refused, broken or silent only slows the wait down.
 */
export async function follow<T extends KubeObject, R>(
  kube: KubeClient,
  resource: Resource<T>,
  ref: ObjectRef,
  decide: (object: T | undefined) => R | undefined,
  { timeoutMs, signal }: Wait,
): Promise<R | undefined> {
  const end = Date.now() + timeoutMs;
  while (Date.now() < end) {
    const round = AbortSignal.timeout(Math.max(1, Math.min(ROUND_MS, end - Date.now())));
    try {
      return await watchUntil(kube, resource, ref, decide, AbortSignal.any([signal, round]));
    } catch (error) {
      signal.throwIfAborted();
      const decided = hasStatus(error, 401, 403, 404) ? decide(await kube.find(resource, ref)) : undefined;
      if (decided !== undefined) return decided;
      if (!round.aborted) await delay(POLL_MS, undefined, { signal });
    }
  }
  return undefined;
}
