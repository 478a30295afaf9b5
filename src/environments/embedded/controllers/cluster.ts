import { isDeepStrictEqual } from "node:util";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { KubeClient } from "../../../kube/client.ts";
import { events, namespaces } from "../../../kube/core.ts";
import { type Change, Informer } from "../../../kube/informer.ts";
import {
  controllerReference,
  type Draft,
  type KubeObject,
  keyOf,
  type ObjectRef,
  type Resource,
  refOf,
  timestamp,
} from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { WorkQueue } from "../../../kube/work-queue.ts";
import { messageOf } from "../../../util/errors.ts";
import type { Observation } from "../../services.ts";
import type { Limit } from "../refusal.ts";

export interface Controller {
  /** Asks for the object to be reconciled again. */
  enqueue(ref: ObjectRef, afterMs?: number): void;
}

export interface ControlOptions<T> {
  reconcile: (object: T) => Promise<void>;
  /** Kinds of children. A change to one reconciles its owner, and each is deleted with its owner. */
  owns?: Resource[];
  /** Also reconciles objects that are being deleted, or whose namespace is. */
  whileDeleting?: boolean;
}

type Listener<T> = (change: Change<T>) => void;

/** What the stand-ins share: one cache for each kind, and the few ways in which they write. */
export class Cluster implements AsyncDisposable {
  readonly kube: KubeClient;
  readonly observe: (observation: Observation) => void;
  readonly #caches = new Map<Resource, { informer: Informer<KubeObject>; listeners: Set<Listener<never>> }>();
  /** Versions that a write of ours has replaced. The cache is about to get the new one, which is then reconciled. */
  readonly #replaced = new WeakSet<KubeObject>();
  readonly #owned = new AsyncDisposableStack();

  constructor(kube: KubeClient, observe: (observation: Observation) => void) {
    this.kube = kube;
    this.observe = observe;
    this.cache(namespaces);
  }

  /** Resolves once every cache that has been asked for is filled. */
  async synced(): Promise<void> {
    await Promise.all([...this.#caches.values()].map(({ informer }) => informer.synced));
  }

  cache<T extends KubeObject>(resource: Resource<T>): Informer<T> {
    return this.#follow(resource).informer as unknown as Informer<T>;
  }

  on<T extends KubeObject>(resource: Resource<T>, listener: Listener<T>): Disposable {
    const { listeners } = this.#follow(resource);
    listeners.add(listener);
    return { [Symbol.dispose]: () => void listeners.delete(listener) };
  }

  children<T extends KubeObject>(resource: Resource<T>, owner: KubeObject): T[] {
    return this.cache(resource)
      .list()
      .filter((child) => ownerOf(child)?.uid === owner.metadata.uid);
  }

  /** Whether the object, or its namespace, is being deleted. */
  isDeleting({ metadata }: KubeObject): boolean {
    const namespace = this.cache(namespaces).get({ name: metadata.namespace ?? "" });
    return Boolean(metadata.deletionTimestamp ?? namespace?.metadata.deletionTimestamp);
  }

  control<T extends KubeObject>(resource: Resource<T>, options: ControlOptions<T>): Controller {
    const queue = new WorkQueue({
      concurrency: 32,
      maxBackoffMs: 5_000,
      reconcile: async (key) => {
        const object = this.cache(resource).get(refOf(key));
        if (!object || this.#replaced.has(object)) return;
        if (options.whileDeleting || !this.isDeleting(object)) await options.reconcile(object);
      },
      onError: (key, error) => this.report(resource.kind, refOf(key), error),
    });
    this.#owned.use(queue);
    const enqueue = (ref: ObjectRef, afterMs?: number): void => {
      // A longer delay would overflow the timer, which then fires at once.
      if (afterMs !== undefined) queue.addAfter(keyOf(ref), Math.min(afterMs, 2 ** 31 - 1));
      else queue.add(keyOf(ref));
    };

    this.on(resource, ({ type, object }) => {
      if (type !== "deleted") return enqueue(object.metadata);
      for (const kind of options.owns ?? []) for (const child of this.children(kind, object)) this.discard(kind, child);
    });
    for (const kind of options.owns ?? []) {
      this.on(kind, ({ object }) => {
        const owner = ownerOf(object);
        if (owner?.kind === resource.kind) enqueue({ namespace: object.metadata.namespace, name: owner.name });
      });
    }
    return { enqueue };
  }

  createChild<T extends KubeObject>(resource: Resource<T>, owner: KubeObject, draft: NoInfer<Draft<T>>): Promise<T> {
    const placed = { namespace: owner.metadata.namespace, ownerReferences: [controllerReference(owner)] };
    return this.kube.create(resource, { ...draft, metadata: { ...draft.metadata, ...placed } });
  }

  /** Fails with 409 if the object has changed since it was read, so a stale cache never overwrites a newer status. */
  async writeStatus<T extends KubeObject & { status?: object }>(
    resource: Resource<T>,
    object: T,
    status: T["status"],
  ): Promise<void> {
    if (isDeepStrictEqual(withoutBlanks(object.status), withoutBlanks(status))) return;
    const written = await this.kube.replace(resource, { ...object, status }, "status");
    if (written.metadata.resourceVersion !== object.metadata.resourceVersion) this.#replaced.add(object);
  }

  /** Deletes the object as it was read, without waiting. The garbage collector may be slow, or absent. */
  discard(resource: Resource, { metadata }: KubeObject): void {
    const preconditions = { uid: metadata.uid, resourceVersion: metadata.resourceVersion };
    this.kube.delete(resource, metadata, { preconditions }).catch((error) => {
      this.report(resource.kind, metadata, error);
    });
  }

  /** Records an Event. As on a real cluster, one that cannot be written is lost. */
  event(object: KubeObject, type: "Normal" | "Warning", reason: string, message: string): void {
    const { name, namespace, uid } = object.metadata;
    const now = timestamp();
    this.kube
      .create(events, {
        metadata: { generateName: `${name}-`, namespace },
        involvedObject: { apiVersion: object.apiVersion, kind: object.kind, namespace, name, uid },
        ...{ type, reason, message, count: 1, firstTimestamp: now, lastTimestamp: now },
        source: { component: "stand-in" },
      })
      .catch((error) => this.report("Event", object.metadata, error));
  }

  /** Puts on record that a stand-in lacks something. Call it before the failure can be seen. */
  refused({ namespace = "" }: Pick<ObjectRef, "namespace">, limit: Limit | undefined): void {
    if (limit) this.observe({ source: "refusal", time: Date.now(), scope: namespace, ...limit });
  }

  /** Puts a stand-in's own trouble on record. Lost races are part of normal work, and are left out. */
  report(kind: string, { namespace = "", name }: ObjectRef, error: unknown): void {
    if (hasStatus(error, 404, 409) || (hasStatus(error, 403) && error.message.includes("being terminated"))) return;
    const text = `${kind} ${name}: ${messageOf(error)}\n`;
    this.observe({ source: "container", time: Date.now(), scope: namespace, container: "stand-ins", text });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#owned.disposeAsync();
  }

  #follow(resource: Resource): { informer: Informer<KubeObject>; listeners: Set<Listener<never>> } {
    const known = this.#caches.get(resource);
    if (known) return known;
    const listeners = new Set<Listener<never>>();
    const informer = new Informer(this.kube, resource, {
      onChange: (change) => {
        for (const listener of [...listeners]) listener(change as Change<never>);
      },
      watchSeconds: 300,
    });
    this.#owned.use(informer);
    this.#caches.set(resource, { informer, listeners });
    return { informer, listeners };
  }
}

export function ownerOf({ metadata }: KubeObject): { kind: string; name: string; uid: string } | undefined {
  return metadata.ownerReferences?.find((reference) => reference.controller);
}

/** Equal once sent as JSON, where an undefined field is an absent one. */
export function sameJson(left: unknown, right: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(left ?? null)), JSON.parse(JSON.stringify(right ?? null)));
}

/** The API server adds some empty fields to the status of a Pod or a Deployment, and drops others. */
function withoutBlanks(status: object | undefined): unknown {
  const isBlank = (value: unknown): boolean =>
    value === null || value === "" || (typeof value === "object" && Object.keys(value).length === 0);
  return JSON.parse(JSON.stringify(status ?? null), (_key, value) => (isBlank(value) ? undefined : value));
}
