import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import type { KubeClient } from "../../../kube/client.ts";
import { configMaps, deployments, secrets } from "../../../kube/core.ts";
import { type Change, Informer, type InformerOptions } from "../../../kube/informer.ts";
import { knativeServices } from "../../../kube/knative.ts";
import { type KubeObject, keyOf, type ObjectRef, type Resource } from "../../../kube/objects.ts";
import { messageOf } from "../../../util/errors.ts";
import { PLAIN_SELECTOR } from "../../api/deployers.ts";
import { type FunctionObject, functions } from "../../api/function.ts";
import type { Neighbour } from "../context.ts";
import { CONFIG_MAP, DERIVED_SUFFIX } from "../names.ts";
import { requestsOf } from "../observe/observe.ts";

export interface WatchOptions {
  kube: KubeClient;
  log: Logger;
  /** All of them when empty. */
  namespaces: string[];
  systemNamespace: string;
  /** `obsolete` says that a pass under way works from a spec that no longer counts. */
  wake(key: string, obsolete?: boolean): void;
}

/**
 * Says which Functions to look at again. A pass reads from the API server and never from here, so these watches keep
 * names and versions only: no Secret's content ever reaches them.
 */
export class Watches implements AsyncDisposable {
  readonly #options: WatchOptions;
  readonly #informers: (AsyncDisposable & { synced: Promise<void> })[] = [];
  readonly #functionInformers: Informer<FunctionObject>[];
  readonly #byNamespace = new Map<string, Map<string, Neighbour>>();
  /** For each object, the Functions whose last pass read it; and the reverse. */
  readonly #readers = new Map<string, Set<string>>();
  readonly #reads = new Map<string, string[]>();
  /** The Functions, perhaps deleted long ago, for which there is a derived Secret. */
  readonly #derivedFor = new Set<string>();

  constructor(options: WatchOptions) {
    this.#options = options;
    const { namespaces, systemNamespace } = options;
    const scopes = namespaces.length > 0 ? namespaces : [undefined];
    this.#functionInformers = scopes.map((namespace) =>
      this.#inform(functions, { namespace, transform: summarise, onChange: (change) => this.#onFunction(change) }),
    );
    for (const namespace of scopes) this.#informReaders(knativeServices, { namespace });
    for (const namespace of scopes) this.#informReaders(deployments, { namespace, labelSelector: PLAIN_SELECTOR });
    // The global credential lives in the operator's own namespace, whether or not Functions there are served.
    const secretScopes = namespaces.length > 0 ? new Set([...namespaces, systemNamespace]) : scopes;
    for (const namespace of secretScopes) this.#informReaders(secrets, { namespace });
    this.#informReaders(configMaps, { namespace: systemNamespace, fieldSelector: `metadata.name=${CONFIG_MAP}` });
  }

  get seesFunctions(): boolean {
    return this.#functionInformers.every((informer) => informer.hasSynced);
  }

  /** Resolves once every watch has made its first attempt. One that failed keeps trying. */
  async started(): Promise<void> {
    await Promise.allSettled(this.#informers.map((informer) => informer.synced));
  }

  keys(): string[] {
    const present = [...this.#byNamespace.values()].flatMap((members) => [...members.keys()]);
    return [...new Set([...present, ...this.#derivedFor])];
  }

  neighbours(key: string, namespace: string): Neighbour[] {
    const members = [...(this.#byNamespace.get(namespace) ?? [])];
    return members.flatMap(([other, fn]) => (other === key || fn.metadata.deletionTimestamp ? [] : fn));
  }

  /** Call it before reading the object, so that no change falls between the two. */
  track(key: string, resource: Resource, ref: ObjectRef): void {
    const id = idOf(resource, ref);
    this.#readers.set(id, (this.#readers.get(id) ?? new Set<string>()).add(key));
    this.#reads.set(key, [...(this.#reads.get(key) ?? []), id]);
  }

  untrack(key: string): void {
    for (const id of this.#reads.get(key) ?? []) {
      const readers = this.#readers.get(id);
      if (readers?.delete(key) && readers.size === 0) this.#readers.delete(id);
    }
    this.#reads.delete(key);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#informers.map((informer) => informer[Symbol.asyncDispose]()));
  }

  #onFunction({ type, object, previous }: Change<FunctionObject>): void {
    const key = keyOf(object.metadata);
    const namespace = object.metadata.namespace ?? "";
    const members = this.#byNamespace.get(namespace) ?? new Map<string, Neighbour>();
    if (type === "deleted") members.delete(key);
    else members.set(key, object);
    if (members.size > 0) this.#byNamespace.set(namespace, members);
    else this.#byNamespace.delete(namespace);

    // The operator's own writes wake nothing, or they would defeat its back-off. Deletion raises the generation too.
    const edited = previous && previous.metadata.generation !== object.metadata.generation;
    const requests = requestsOf(object);
    const requested = previous && requests.length > 0 && !isDeepStrictEqual(requests, requestsOf(previous));
    if (!previous || edited || requested || type === "deleted") this.#options.wake(key, edited || type === "deleted");
  }

  #informReaders(resource: Resource, selection: InformerOptions<KubeObject>): void {
    this.#inform(resource, {
      ...selection,
      metadataOnly: true,
      // kubectl keeps a copy of what it applied, data included, in an annotation.
      transform: ({ apiVersion, kind, metadata: { annotations, labels, ownerReferences, ...metadata } }) => ({
        apiVersion,
        kind,
        metadata,
      }),
      onChange: ({ type, object }) => {
        const { namespace = "", name } = object.metadata;
        const isServed = this.#options.namespaces.length === 0 || this.#options.namespaces.includes(namespace);
        if (resource === secrets && name.endsWith(DERIVED_SUFFIX) && isServed) {
          const key = keyOf({ namespace, name: name.slice(0, -DERIVED_SUFFIX.length) });
          this.#derivedFor[type === "deleted" ? "delete" : "add"](key);
        }
        for (const key of this.#readers.get(idOf(resource, object.metadata)) ?? []) this.#options.wake(key);
      },
    });
  }

  #inform<T extends KubeObject>(resource: Resource<T>, options: InformerOptions<T>): Informer<T> {
    const { kube, log } = this.#options;
    const onError = (error: unknown): void =>
      log.warn({ namespace: options.namespace }, `cannot watch ${resource.plural}: ${messageOf(error)}`);
    const informer = new Informer(kube, resource, { ...options, onError });
    this.#informers.push(informer);
    return informer;
  }
}

function idOf({ kind }: Resource, ref: ObjectRef): string {
  return `${kind} ${keyOf(ref)}`;
}

function summarise(fn: FunctionObject): FunctionObject {
  const { apiVersion, kind, metadata, status: { name, owned, build } = {} } = fn;
  const annotations = Object.fromEntries(requestsOf(fn));
  const spec = { repository: fn.spec?.repository };
  return { apiVersion, kind, metadata: { ...metadata, annotations }, spec, status: { name, owned, build } };
}
