import { parseAllDocuments } from "yaml";
import type { KubeClient } from "./client.ts";
import { customResourceDefinitions } from "./core.ts";
import { watchUntil } from "./informer.ts";
import { conditionOf, type KubeObject, type ObjectMeta, type Resource } from "./objects.ts";

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Partial<ObjectMeta> & { name: string };
  [field: string]: unknown;
}

/** The objects in a YAML or JSON stream. Empty documents are passed over, and Lists are opened. */
export function parseManifests(text: string, source: string): Manifest[] {
  // Kubernetes reads YAML 1.1, where 0644 is octal. Its dates stay text.
  const customTags = <T>(tags: T[]): T[] => tags.filter((tag) => !/timestamp$/.test((tag as { tag: string }).tag));
  return parseAllDocuments(text, { version: "1.1", customTags }).flatMap((document, index) => {
    const place = `${source}, document ${index + 1}`;
    if (document.errors[0]) throw new Error(`${place}: ${document.errors[0].message.split("\n")[0]}`);
    const value = document.toJS();
    const objects: Partial<Manifest>[] = value === null ? [] : Array.isArray(value.items) ? value.items : [value];
    if (objects.some((object) => !object?.apiVersion || !object.kind || !object.metadata?.name)) {
      throw new Error(`${place}: a Kubernetes object needs apiVersion, kind and metadata.name`);
    }
    return objects as Manifest[];
  });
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
      if (isCrd(manifest)) await established(kube, manifest.metadata.name, signal);
    }),
  );
  for (const manifest of manifests.filter((other) => !goesFirst(other))) await apply(manifest);
}

function established(kube: KubeClient, name: string, signal: AbortSignal): Promise<true> {
  return watchUntil(
    kube,
    customResourceDefinitions,
    { name },
    (crd) => conditionOf(crd, "Established")?.status === "True" || undefined,
    signal,
  );
}

/** Asks the API server where a kind lives. */
export async function discover(kube: KubeClient, type: { apiVersion: string; kind: string }): Promise<Resource> {
  const { apiVersion, kind } = type;
  const path = `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;
  const { resources } = await kube.request<{ resources: { name: string; kind: string }[] }>({ path }).catch((cause) => {
    throw new Error(`cannot look up ${kind} in ${apiVersion}`, { cause });
  });
  const plural = resources.find((entry) => entry.kind === kind && !entry.name.includes("/"))?.name;
  if (!plural) throw new Error(`the cluster serves no ${kind} in ${apiVersion}`);
  return { apiVersion, kind, plural };
}
