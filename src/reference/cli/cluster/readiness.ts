import { setTimeout as delay } from "node:timers/promises";
import type { KubeClient } from "../../../kube/client.ts";
import type { KubeObject, Resource } from "../../../kube/objects.ts";
import { follow, type Wait } from "./follow.ts";
import type { Trouble } from "./pod-trouble.ts";

export interface RolloutWait extends Wait {
  readsPods: boolean;
}

export type Outcome<Ready> = { ready: Ready } | { fault: string };

interface Rollout<T, Ready> {
  /** Gives nothing while it may still go either way. */
  decide(current: T): Outcome<Ready> | undefined;
  /** What is wrong with its pods. */
  trouble(): Promise<Trouble | undefined>;
  /** Its last state, for when the time is up and the pods have not said why. */
  seen(): string;
}

const POD_POLL_MS = 1_000;

/** Waits until a workload that was just written is ready, and gives up early if its pods keep crashing. */
export async function untilReady<T extends KubeObject, Ready>(
  kube: KubeClient,
  resource: Resource<T>,
  { metadata }: T,
  wait: RolloutWait,
  rollout: Rollout<T, Ready>,
): Promise<Ready> {
  let trouble: Trouble | undefined;
  const done = new AbortController();
  const signal = AbortSignal.any([wait.signal, done.signal]);
  const decide = (current: T | undefined): Outcome<Ready> | undefined =>
    current?.metadata.uid === metadata.uid ? rollout.decide(current) : { fault: "it was deleted" };
  const crashes = async (): Promise<Outcome<Ready>> => {
    while (!trouble?.repeats) {
      await delay(POD_POLL_MS, undefined, { signal });
      trouble = await rollout.trouble();
    }
    return { fault: trouble.text };
  };
  const waits = [follow(kube, resource, metadata, decide, { ...wait, signal }), ...(wait.readsPods ? [crashes()] : [])];
  const outcome = await Promise.race(waits).finally(() => done.abort());
  if (outcome && "ready" in outcome) return outcome.ready;
  const when = outcome ? "" : ` within ${wait.timeoutMs / 1000}s`;
  const why = outcome?.fault ?? trouble?.text ?? rollout.seen();
  throw new Error(`the ${resource.kind} ${metadata.name} did not become ready${when}: ${why}`);
}
