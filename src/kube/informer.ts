import { setTimeout as delay } from "node:timers/promises";
import type { KubeClient, Selection } from "./client.ts";
import { type KubeObject, keyOf, type ObjectRef, type Resource } from "./objects.ts";
import { hasStatus } from "./transport.ts";

export interface Change<T> {
  type: "added" | "modified" | "deleted";
  object: T;
  previous?: T | undefined;
}

export interface InformerOptions<T> extends Selection {
  onChange?: (change: Change<T>) => void;
  /** Told of each failed list or watch. The informer carries on. */
  onError?: (error: unknown) => void;
  /** Cuts an object down before it is cached. */
  transform?: (object: T) => T;
  /** How long one watch lasts, which bounds how long a stalled connection goes unnoticed. */
  watchSeconds?: number;
}

const MIN_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 5_000;

/** A cache of one resource that follows the cluster through errors, stalls and expired versions. */
export class Informer<T extends KubeObject> implements AsyncDisposable {
  /** Resolves once the first list is cached, and rejects if that first attempt fails. */
  readonly synced: Promise<void>;
  readonly #kube: KubeClient;
  readonly #resource: Resource<T>;
  readonly #options: InformerOptions<T>;
  readonly #objects = new Map<string, T>();
  readonly #stop = new AbortController();
  #resourceVersion: string | undefined;
  #listed = false;

  constructor(kube: KubeClient, resource: Resource<T>, options: InformerOptions<T> = {}) {
    this.#kube = kube;
    this.#resource = resource;
    this.#options = options;
    this.synced = this.#list();
    void this.synced.catch((error) => options.onError?.(error)).then(() => this.#follow());
  }

  /** Whether any list has succeeded yet. */
  get hasSynced(): boolean {
    return this.#listed;
  }

  get(ref: ObjectRef): T | undefined {
    return this.#objects.get(keyOf(ref));
  }

  list(): T[] {
    return [...this.#objects.values()];
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
  }

  async #follow(): Promise<void> {
    const { signal } = this.#stop;
    let backoff = MIN_BACKOFF_MS;
    while (!signal.aborted) {
      const started = Date.now();
      try {
        if (this.#resourceVersion === undefined) await this.#list();
        await this.#watch();
      } catch (error) {
        if (hasStatus(error, 410)) this.#resourceVersion = undefined;
        else if (!signal.aborted) this.#options.onError?.(error);
      }
      // A watch that ends at once, with or without an error, must not become a hot loop.
      if (Date.now() - started > MAX_BACKOFF_MS) backoff = MIN_BACKOFF_MS;
      await delay(backoff, undefined, { signal }).catch(() => {});
      backoff = Math.min(backoff * 2, MAX_BACKOFF_MS);
    }
  }

  async #list(): Promise<void> {
    const missing = new Map(this.#objects);
    let resourceVersion: string | undefined;
    for await (const page of this.#kube.pages(this.#resource, this.#selection())) {
      resourceVersion = page.resourceVersion;
      for (const object of page.items) {
        missing.delete(keyOf(object.metadata));
        this.#store(object);
      }
    }
    for (const object of missing.values()) this.#remove(object);
    this.#resourceVersion = resourceVersion;
    this.#listed = true;
  }

  async #watch(): Promise<void> {
    const watch = this.#kube.watch(this.#resource, {
      ...this.#selection(),
      resourceVersion: this.#resourceVersion ?? "",
      timeoutSeconds: this.#options.watchSeconds ?? 30,
      signal: this.#stop.signal,
    });
    for await (const { type, object } of watch) {
      this.#resourceVersion = object.metadata.resourceVersion;
      if (type === "DELETED") this.#remove(this.#trim(object));
      else if (type !== "BOOKMARK") this.#store(object);
    }
  }

  #store(received: T): void {
    const known = this.get(received.metadata);
    if (known?.metadata.resourceVersion === received.metadata.resourceVersion) return;
    // After a gap, the same name may belong to a new object.
    if (known && known.metadata.uid !== received.metadata.uid) this.#remove(known);
    const previous = this.get(received.metadata);
    const object = this.#trim(received);
    this.#objects.set(keyOf(object.metadata), object);
    this.#notify({ type: previous ? "modified" : "added", object, previous });
  }

  #remove(object: T): void {
    this.#objects.delete(keyOf(object.metadata));
    this.#notify({ type: "deleted", object });
  }

  #notify(change: Change<T>): void {
    if (!this.#stop.signal.aborted) this.#options.onChange?.(change);
  }

  #trim(object: T): T {
    // Nothing here reads managedFields, and it is often most of an object.
    Reflect.deleteProperty(object.metadata, "managedFields");
    return this.#options.transform?.(object) ?? object;
  }

  #selection(): Selection {
    const { namespace, labelSelector, fieldSelector, metadataOnly } = this.#options;
    return { namespace, labelSelector, fieldSelector, metadataOnly };
  }
}

/**
 * Follows one object until `decide` returns something, and resolves with that. `decide` is given `undefined` while the
 * object does not exist, and may throw to end the wait. An abort rejects with the signal's reason.
 */
export async function watchUntil<T extends KubeObject, R>(
  kube: KubeClient,
  resource: Resource<T>,
  ref: ObjectRef,
  decide: (object: T | undefined) => R | undefined,
  signal: AbortSignal,
): Promise<R> {
  signal.throwIfAborted();
  let informer: Informer<T> | undefined;
  let abort = (): void => {};
  try {
    return await new Promise<R>((resolve, reject) => {
      const check = (object: T | undefined): void => {
        try {
          const result = decide(object);
          if (result !== undefined) resolve(result);
        } catch (error) {
          reject(error);
        }
      };
      abort = (): void => reject(signal.reason);
      signal.addEventListener("abort", abort);
      informer = new Informer(kube, resource, {
        namespace: ref.namespace,
        fieldSelector: `metadata.name=${ref.name}`,
        onChange: ({ type, object }) => check(type === "deleted" ? undefined : object),
        onError: (error) => hasStatus(error, 401, 403) && reject(error),
      });
      informer.synced.then(() => informer?.get(ref) ?? check(undefined), reject);
    });
  } finally {
    signal.removeEventListener("abort", abort);
    await informer?.[Symbol.asyncDispose]();
  }
}
