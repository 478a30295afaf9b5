import { setTimeout as delay } from "node:timers/promises";
import { configMaps, secrets, serviceAccounts, volumeClaims } from "../../../kube/core.ts";
import type { Resource } from "../../../kube/objects.ts";
import { limitIn } from "../refusal.ts";
import type { Cluster } from "./cluster.ts";

/** What a Pod or a tag's resolution can be waiting for. */
export const awaitedKinds: Resource[] = [secrets, configMaps, serviceAccounts, volumeClaims];

const FIRST_DELAY_MS = 1_000;
const MAX_DELAY_MS = 60_000;

export interface Retry<T> {
  namespace: string | undefined;
  attempt: () => Promise<T>;
  onFailure: (error: unknown, failures: number) => void;
  signal: AbortSignal;
}

/** Tries until it succeeds: after a back-off, or at once when something that it may need changes in the namespace. */
export async function keepTrying<T>(cluster: Cluster, { namespace, attempt, onFailure, signal }: Retry<T>): Promise<T> {
  let refused: string | undefined;
  for (let failures = 1; ; failures++) {
    signal.throwIfAborted();
    // Listening starts before the attempt, so that a change during it is not missed.
    const changed = new AbortController();
    const listening = awaitedKinds.map((kind) =>
      cluster.on(kind, ({ object }) => object.metadata.namespace === namespace && changed.abort()),
    );
    try {
      return await attempt();
    } catch (error) {
      signal.throwIfAborted();
      const limit = limitIn(error);
      if (limit?.what !== refused) cluster.refused({ namespace }, limit);
      refused = limit?.what;
      onFailure(error, failures);
      await pause(Math.min(FIRST_DELAY_MS * 2 ** (failures - 1), MAX_DELAY_MS), signal, changed.signal);
    } finally {
      for (const listener of listening) listener[Symbol.dispose]();
    }
  }
}

/** Waits, and returns early when any of the signals aborts. */
export async function pause(ms: number, ...signals: AbortSignal[]): Promise<void> {
  await delay(ms, undefined, { signal: AbortSignal.any(signals) }).catch(() => {});
}
