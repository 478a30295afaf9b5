import { parseAllDocuments } from "yaml";
import { poll } from "../util/poll.ts";
import { type KubeClient, unlessAbsent } from "./client.ts";
import { customResourceDefinitions } from "./core.ts";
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
      if (isCrd(manifest)) await served(kube, manifest.metadata.name, signal);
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
export async function discover(kube: KubeClient, { apiVersion, kind }: ObjectType): Promise<Resource> {
  const found = await lookUp(kube, { apiVersion, kind }).catch((cause) => {
    throw new Error(`cannot look up ${kind} in ${apiVersion}`, { cause });
  });
  if (!found) throw notServed({ apiVersion, kind });
  return found;
}

export async function lookUp(kube: KubeClient, { apiVersion, kind }: ObjectType): Promise<Resource | undefined> {
  const path = `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;
  const { resources } = await kube.request<{ resources: { name: string; kind: string }[] }>({ path });
  const plural = resources.find((entry) => entry.kind === kind && !entry.name.includes("/"))?.name;
  return plural ? { apiVersion, kind, plural } : undefined;
}

function notServed({ apiVersion, kind }: ObjectType): Error {
  return new Error(`the cluster serves no ${kind} in ${apiVersion}`);
}
