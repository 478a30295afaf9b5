import { pipeline } from "node:stream";
import { json, text } from "node:stream/consumers";
import split from "split2";
import { ownVariables } from "../net/proxy.ts";
import type { Env } from "../process/group.ts";
import { type Current, currentOf, type Entries, readKubeconfig } from "./kubeconfig-file.ts";
import type { Draft, KubeObject, ObjectRef, Resource } from "./objects.ts";
import { type ApiCall, ApiError, hasStatus, Transport } from "./transport.ts";

export interface Selection {
  /** All namespaces when absent. */
  namespace?: string | undefined;
  labelSelector?: string | undefined;
  fieldSelector?: string | undefined;
  /** The server sends nothing but each object's metadata. */
  metadataOnly?: boolean | undefined;
}

export interface Page<T> {
  items: T[];
  resourceVersion: string;
}

export interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  object: T;
}

export interface DeleteOptions {
  propagationPolicy?: "Background" | "Foreground" | "Orphan";
  gracePeriodSeconds?: number;
  preconditions?: { uid?: string; resourceVersion?: string };
}

const PAGE_SIZE = 500;
/** Far above the 1.5 MiB that etcd stores of one object. */
const EVENT_LIMIT = 32 * 1024 * 1024;
const METADATA_ONLY = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata";
const MERGE_PATCH = "application/merge-patch+json";

/** Typed access to any resource. A refusal is thrown as an `ApiError`. */
export class KubeClient<Config extends Entries = Entries> implements Disposable {
  readonly config: Config;
  readonly #transport: Transport;

  constructor(config: Config, env: Env = ownVariables()) {
    this.config = config;
    this.#transport = new Transport(config, env);
  }

  get current(): Current {
    return currentOf(this.config);
  }

  /** The proxy that its requests go through. */
  get proxy(): URL | undefined {
    return this.#transport.proxy;
  }

  /** Reads this one file. It never falls back to the user's own cluster. */
  static fromFile(path: string, context?: string, env?: Env): KubeClient {
    const config = readKubeconfig(path);
    return new KubeClient({ ...config, currentContext: context ?? config.currentContext }, env);
  }

  async request<T>(call: ApiCall): Promise<T> {
    return (await json(await this.#transport.open(call))) as T;
  }

  async requestText(call: ApiCall): Promise<string> {
    return text(await this.requestStream(call));
  }

  requestStream(call: ApiCall): Promise<NodeJS.ReadableStream> {
    return this.#transport.open({ accept: "*/*", ...call });
  }

  get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Promise<T> {
    return this.request({ path: pathOf(resource, ref) });
  }

  /** Like `get`, but an absent object is no error. */
  find<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Promise<T | undefined> {
    return unlessAbsent(this.get(resource, ref));
  }

  async list<T extends KubeObject>(resource: Resource<T>, selection: Selection = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages(resource, selection)) items.push(...page.items);
    return items;
  }

  async *pages<T extends KubeObject>(resource: Resource<T>, selection: Selection = {}): AsyncGenerator<Page<T>> {
    const { namespace, metadataOnly, ...selectors } = selection;
    const { apiVersion, kind } = resource;
    let next: string | undefined;
    do {
      const { items, metadata } = await this.request<{
        items: T[] | null;
        metadata: { resourceVersion: string; continue?: string };
      }>({
        path: pathOf(resource, { namespace }),
        query: { ...selectors, limit: PAGE_SIZE, continue: next },
        ...(metadataOnly && { accept: `${METADATA_ONLY}List` }),
      });
      // Lists of built-in kinds leave the type off their items.
      yield {
        items: (items ?? []).map((item) => ({ ...item, apiVersion, kind })),
        resourceVersion: metadata.resourceVersion,
      };
      next = metadata.continue;
    } while (next);
  }

  create<T extends KubeObject>(resource: Resource<T>, draft: NoInfer<Draft<T>>): Promise<T> {
    const path = pathOf(resource, { namespace: draft.metadata.namespace });
    return this.request({ method: "POST", path, body: typed(resource, draft) });
  }

  /** Fails with 409 when the draft carries a `resourceVersion` that is no longer current. */
  replace<T extends KubeObject>(
    resource: Resource<T>,
    draft: NoInfer<Draft<T>>,
    subresource?: "status" | "finalize",
  ): Promise<T> {
    return this.request({
      method: "PUT",
      path: pathOf(resource, draft.metadata, subresource),
      body: typed(resource, draft),
    });
  }

  /** A JSON merge patch: `null` removes a field, and lists are replaced whole. */
  patch<T extends KubeObject>(
    resource: Resource<T>,
    ref: ObjectRef,
    patch: object,
    subresource?: "status",
  ): Promise<T> {
    const path = pathOf(resource, ref, subresource);
    return this.request({ method: "PATCH", path, body: patch, contentType: MERGE_PATCH });
  }

  /** Server-side apply: creates the object, or takes over the draft's fields in it. */
  apply<T extends KubeObject>(resource: Resource<T>, draft: NoInfer<Draft<T>>, fieldManager: string): Promise<T> {
    return this.request({
      method: "PATCH",
      path: pathOf(resource, draft.metadata),
      query: { fieldManager, force: true },
      body: typed(resource, draft),
      contentType: "application/apply-patch+yaml",
    });
  }

  /** Resolves with false when the object was already gone. */
  async delete(resource: Resource, ref: ObjectRef, options: DeleteOptions = {}): Promise<boolean> {
    const body = { apiVersion: "v1", kind: "DeleteOptions", propagationPolicy: "Background", ...options };
    return (await unlessAbsent(this.request({ method: "DELETE", path: pathOf(resource, ref), body }))) !== undefined;
  }

  /** One watch request. It ends when the server ends it, and throws when it stays silent for longer than it may last. */
  async *watch<T extends KubeObject>(
    resource: Resource<T>,
    options: Selection & { resourceVersion: string; timeoutSeconds: number; signal?: AbortSignal },
  ): AsyncGenerator<WatchEvent<T>> {
    const { namespace, signal, metadataOnly, ...query } = options;
    const response = await this.#transport.open({
      path: pathOf(resource, { namespace }),
      query: { ...query, watch: true, allowWatchBookmarks: true },
      idleMs: (options.timeoutSeconds + 5) * 1000,
      ...(metadataOnly && { accept: METADATA_ONLY }),
      signal,
    });
    // The loop throws what the pipeline fails with.
    for await (const line of pipeline(response, split({ maxLength: EVENT_LIMIT }), () => {})) {
      if (line) yield parseWatchEvent<T>(line);
    }
  }

  [Symbol.dispose](): void {
    this.#transport[Symbol.dispose]();
  }
}

export function pathOf(resource: Resource, { namespace, name }: Partial<ObjectRef>, subresource?: string): string {
  // Either would turn the path of one object into that of something else.
  if (name === "" || [name, namespace].some((part) => part === "." || part === "..")) {
    throw new Error(`"${name ?? namespace}" is not a valid name for a ${resource.kind}`);
  }
  const root = resource.apiVersion.includes("/") ? "/apis" : "/api";
  const parts = [...(namespace ? ["namespaces", namespace] : []), resource.plural, name, subresource];
  const encoded = parts.flatMap((part) => (part === undefined ? [] : [encodeURIComponent(part)]));
  return `${root}/${resource.apiVersion}/${encoded.join("/")}`;
}

export async function unlessAbsent<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

function typed({ apiVersion, kind }: Resource, draft: object): object {
  return { ...draft, apiVersion, kind };
}

function parseWatchEvent<T>(line: string): WatchEvent<T> {
  const event = JSON.parse(line) as
    | WatchEvent<T>
    | { type: "ERROR"; object: { code: number; reason: string; message: string } };
  if (event.type === "ERROR") throw new ApiError(event.object.code, event.object.reason, event.object.message);
  return event;
}
