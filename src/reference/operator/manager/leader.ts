import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as delay } from "node:timers/promises";
import type { KubeClient } from "../../../kube/client.ts";
import { type Lease, leases } from "../../../kube/core.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { messageOf } from "../../../util/errors.ts";
import { LEASE } from "../names.ts";

/** Leader election on a Lease, by client-go's rules, so that upstream's operator and this one exclude each other. */
export class Election implements AsyncDisposable {
  /** Why the Lease could not be read or written last time. */
  trouble: string | undefined;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  readonly #kube: KubeClient;
  readonly #ref: { namespace: string; name: string };
  readonly #durationMs: number;
  readonly #stop = new AbortController();
  /** Others' clocks are never trusted: a Lease has expired when it was seen unchanged here for its duration. */
  #seen = { version: "", at: 0 };
  #held: Lease | undefined;
  #renewing: Promise<void> | undefined;

  constructor(kube: KubeClient, namespace: string, durationMs: number) {
    this.#kube = kube;
    this.#ref = { namespace, name: LEASE };
    this.#durationMs = durationMs;
  }

  /** Resolves once this process leads. `onLost` is called before any other process could take over. */
  async win(signal: AbortSignal, onLost: (error: Error) => void): Promise<void> {
    for (;;) {
      const asked = performance.now();
      if ((await this.#claim()) === "held") {
        this.#renewing = this.#renew(asked, onLost);
        return;
      }
      await delay(this.#durationMs / 7.5, undefined, { signal });
    }
  }

  /** Hands the Lease back, so that a successor need not wait for it to expire. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    const release = async (): Promise<void> => {
      await this.#renewing;
      if (!this.#held) return;
      const spec = { ...this.#held.spec, holderIdentity: "", leaseDurationSeconds: 1 };
      await this.#kube.replace(leases, { ...this.#held, spec });
    };
    // If the API server does not answer, the Lease expires by itself.
    await Promise.race([release().catch(() => {}), delay(2_000, undefined, { ref: false })]);
  }

  async #renew(since: number, onLost: (error: Error) => void): Promise<void> {
    const { signal } = this.#stop;
    const lose = (why: string): void => {
      this.#held = undefined;
      this.#stop.abort();
      onLost(new Error(`lost the Lease ${this.#ref.namespace}/${LEASE}: ${why}`));
    };
    const expireFrom = (asked: number): NodeJS.Timeout =>
      setTimeout(
        () => lose(`it could not be renewed in time (${this.trouble ?? "no answer"})`),
        asked + (this.#durationMs * 2) / 3 - performance.now(),
      );
    let deadline = expireFrom(since);
    signal.addEventListener("abort", () => clearTimeout(deadline));
    while (await delay(this.#durationMs / 7.5, true, { signal }).catch(() => false)) {
      const asked = performance.now();
      const result = await this.#claim();
      if (result === "taken") lose("another process holds it");
      if (result !== "held" || signal.aborted) continue;
      clearTimeout(deadline);
      deadline = expireFrom(asked);
    }
  }

  async #claim(): Promise<"held" | "taken" | "unknown"> {
    try {
      const lease = await this.#kube.find(leases, this.#ref);
      this.trouble = undefined;
      if (lease && this.#isAnothers(lease)) return "taken";
      // The API server wants microseconds.
      const now = new Date().toISOString().replace("Z", "000Z");
      const ours = lease?.spec.holderIdentity === this.#identity;
      const transitions = lease ? (lease.spec.leaseTransitions ?? 0) + 1 : 0;
      const spec = {
        ...(ours ? lease.spec : { acquireTime: now, leaseTransitions: transitions }),
        holderIdentity: this.#identity,
        leaseDurationSeconds: Math.ceil(this.#durationMs / 1000),
        renewTime: now,
      };
      this.#held = await (lease
        ? this.#kube.replace(leases, { ...lease, spec })
        : this.#kube.create(leases, { metadata: this.#ref, spec }));
      return "held";
    } catch (error) {
      if (!hasStatus(error, 409)) this.trouble = messageOf(error);
      return "unknown";
    }
  }

  #isAnothers({ metadata, spec }: Lease): boolean {
    if (!spec.holderIdentity || spec.holderIdentity === this.#identity) return false;
    const now = performance.now();
    if (metadata.resourceVersion !== this.#seen.version) this.#seen = { version: metadata.resourceVersion, at: now };
    return now - this.#seen.at < (spec.leaseDurationSeconds ?? 15) * 1000;
  }
}
