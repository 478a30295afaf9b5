import { isPlainObject } from "es-toolkit";
import { poll } from "../util/poll.ts";
import { type KubeClient, unlessAbsent } from "./client.ts";
import { customResourceDefinitions } from "./core.ts";
import { parseDocuments } from "./documents.ts";
import { watchUntil } from "./informer.ts";
import { conditionOf, type KubeObject, type ObjectMeta, type Resource } from "./objects.ts";

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Partial<ObjectMeta> & { name: string };
  [field: string]: unknown;
}

type ObjectType = Pick<Manifest, "apiVersion" | "kind">;

const DISCOVERY_MS = 60_000;

/** The objects that `kubectl apply` finds in a YAML or JSON stream. Empty documents are passed over. */
export function parseManifests(text: string, source: string): Manifest[] {
  return parseDocuments(text, source)
    .filter((document) => document !== null)
    .flatMap((document, index) => {
      const objects = openLists(document) as (Partial<Manifest> | null)[];
      const names = objects.flatMap((object) => [object?.apiVersion, object?.kind, object?.metadata?.name]);
      if (names.every((name) => typeof name === "string" && name !== "")) return objects as Manifest[];
      throw new Error(`${source}, document ${index + 1}: a Kubernetes object needs apiVersion, kind and metadata.name`);
    });
}

/** A document's objects. Whatever has `items` is a List, and those of a nested List come last. */
export function openLists(document: unknown): unknown[] {
  const objects: unknown[] = [];
  const pending = [document];
  for (const one of pending) {
    if (!isPlainObject(one) || !(Array.isArray(one.items) || (one === document && one.items === null))) {
      objects.push(one);
      continue;
    }
    // The items of a SecretList, as the API server sends it, have no type of their own.
    const type = { apiVersion: one.apiVersion, kind: String(one.kind ?? "").replace(/List$/, "") };
    for (const item of one.items ?? []) {
      pending.push(isPlainObject(item) && !item.kind && !item.apiVersion ? { ...item, ...type } : item);
    }
  }
  return objects;
}

export const isCrd = ({ kind }: Manifest): boolean => kind === customResourceDefinitions.kind;

/** Applies objects: namespaces and CRDs first, and the rest in order once those CRDs are served. */
export async function applyManifests(kube: KubeClient, manifests: Manifest[], signal: AbortSignal): Promise<void> {
  const resources = new Map<string, Promise<Resource>>();
  const apply = async (manifest: Manifest): Promise<KubeObject> => {
    signal.throwIfAborted();
    const type = `${manifest.apiVersion} ${manifest.kind}`;
    const resource = resources.get(type) ?? discover(kube, manifest);
    resources.set(type, resource);
    return kube.apply(await resource, manifest, "func-conformance");
  };
  const goesFirst = (manifest: Manifest): boolean => isCrd(manifest) || manifest.kind === "Namespace";

  await Promise.all(
    manifests.filter(goesFirst).map(async (manifest) => {
      await apply(manifest);
      // Each has a signal of its own, since Node warns of an eleventh listener on one.
      if (isCrd(manifest)) await served(kube, manifest.metadata.name, AbortSignal.any([signal]));
    }),
  );
  for (const manifest of manifests.filter((other) => !goesFirst(other))) await apply(manifest);
}

async function served(kube: KubeClient, name: string, signal: AbortSignal): Promise<void> {
  const { group, names, versions } = await watchUntil(
    kube,
    customResourceDefinitions,
    { name },
    (crd) => (conditionOf(crd, "Established")?.status === "True" ? crd?.spec : undefined),
    signal,
  );
  // Discovery learns of a CRD only after it is Established, and cannot be watched.
  for (const version of versions.filter((other) => other.served)) {
    const type = { apiVersion: `${group}/${version.name}`, kind: names.kind };
    const isListed = async (): Promise<boolean> => (await unlessAbsent(lookUp(kube, type))) !== undefined;
    if (!(await poll(isListed, DISCOVERY_MS, signal))) throw notServed(type);
  }
}

/** Asks the API server where a kind lives. */
async function discover(kube: KubeClient, { apiVersion, kind }: ObjectType): Promise<Resource> {
  const found = await lookUp(kube, { apiVersion, kind }).catch((cause) => {
    throw new Error(`cannot look up ${kind} in ${apiVersion}`, { cause });
  });
  if (!found) throw notServed({ apiVersion, kind });
  return found;
}

export async function lookUp(
  kube: KubeClient,
  { apiVersion, kind }: ObjectType,
): Promise<(Resource & { namespaced: boolean }) | undefined> {
  const path = `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;
  const { resources } = await kube.request<{ resources: { name: string; kind: string; namespaced: boolean }[] }>({
    path,
  });
  const found = resources.find((entry) => entry.kind === kind && !entry.name.includes("/"));
  return found && { apiVersion, kind, plural: found.name, namespaced: found.namespaced };
}

function notServed({ apiVersion, kind }: ObjectType): Error {
  return new Error(`the cluster serves no ${kind} in ${apiVersion}`);
}
