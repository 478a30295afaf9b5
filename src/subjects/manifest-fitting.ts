// What kubectl, Helm or the operator's own pod would have supplied to an install manifest.
import { type EnvironmentInfo, OWNER_LABEL } from "../environments/environment.ts";
import { type KubeClient, unlessAbsent } from "../kube/client.ts";
import { namespaces } from "../kube/core.ts";
import { isCrd, lookUp, type Manifest } from "../kube/manifests.ts";
import type { OperatorManifest } from "./operator-manifest.ts";

export interface Fitted {
  objects: Manifest[];
  /** For the user: what is left out, and why. */
  omissions: string[];
}

interface Place {
  kube: KubeClient;
  info: EnvironmentInfo;
  /** Whether the operator runs from its Deployment. */
  isPod: boolean;
}

interface ClientConfig {
  service?: { name: string; namespace: string };
}

/** The fields in which an object has the API server call another server. */
interface Caller {
  webhooks?: { clientConfig?: ClientConfig }[];
  spec?: ClientConfig & { conversion?: { webhook?: { clientConfig?: ClientConfig } } };
}

const WORKLOADS = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pod"];

/** The objects to install for this operator in this cluster. */
export async function fitManifest(manifest: OperatorManifest, place: Place): Promise<Fitted> {
  const omissions: string[] = [];
  const without = (objects: Manifest[], why: string, isLeftOut: (object: Manifest) => boolean): Manifest[] => {
    const names = objects.filter(isLeftOut).map(({ kind, metadata }) => `${kind} ${metadata.name}`);
    if (names.length > 0) omissions.push(`Leaving out ${why}: ${names.join(", ")}`);
    return objects.filter((object) => !isLeftOut(object));
  };
  const isServed = (config: ClientConfig | undefined): boolean => place.isPod && leadsToOperator(config, manifest);

  const groups = await servedGroups(place.kube, manifest.objects);
  let objects = manifest.objects;
  objects = without(objects, "what the cluster does not serve", (o) => !groups.has(o.apiVersion.split("/")[0]));
  // A pod may need a Job to have run, such as one that makes its certificate. No other Deployment is under test.
  objects = without(objects, "workloads other than the operator", ({ kind }) =>
    place.isPod ? kind === "Deployment" : WORKLOADS.includes(kind),
  );
  objects = without(objects, "webhooks that nothing here answers", (object) => !calledBy(object).every(isServed));
  objects = objects.map((object) => {
    const { conversion, ...spec } = (object as Caller).spec ?? {};
    if (!isCrd(object) || !conversion?.webhook || isServed(conversion.webhook.clientConfig)) return object;
    omissions.push(`Leaving out the conversion webhook of ${object.metadata.name}, which nothing here answers`);
    return { ...object, spec };
  });

  const placed = await Promise.all(objects.map((object) => inItsNamespace(object, manifest, place.kube)));
  return { objects: [...(await missingNamespaces(placed, manifest.namespace, place)), ...placed], omissions };
}

/** Those of the cluster, and those that the objects' own CRDs add. A ServiceMonitor's is usually neither. */
async function servedGroups(kube: KubeClient, objects: Manifest[]): Promise<Set<string | undefined>> {
  const { groups } = await kube.request<{ groups: { name: string }[] }>({ path: "/apis" });
  const defined = objects.filter(isCrd).map(({ spec }) => (spec as { group?: string } | undefined)?.group);
  return new Set(["v1", ...groups.map(({ name }) => name), ...defined]);
}

function calledBy(object: Manifest): (ClientConfig | undefined)[] {
  const { webhooks = [], spec } = object as Caller;
  if (object.kind === "APIService") return spec?.service ? [spec] : [];
  return object.kind.endsWith("WebhookConfiguration") ? webhooks.map(({ clientConfig }) => clientConfig) : [];
}

function leadsToOperator(config: ClientConfig | undefined, { objects, deployment }: OperatorManifest): boolean {
  const service = objects.find(({ kind, metadata }) => kind === "Service" && metadata.name === config?.service?.name);
  const selector = (service?.spec as { selector?: object } | undefined)?.selector;
  const labels = deployment.spec.template.metadata?.labels ?? {};
  return selector !== undefined && Object.entries(selector).every(([key, value]) => labels[key] === value);
}

/** As `kubectl apply --namespace` does, which also ignores a namespace on a kind that has none. */
async function inItsNamespace(object: Manifest, manifest: OperatorManifest, kube: KubeClient): Promise<Manifest> {
  const { namespace, ...metadata } = object.metadata;
  const own = manifest.objects
    .filter(isCrd)
    .map(({ spec }) => spec as { group?: string; scope?: string; names?: { kind?: string } } | undefined)
    .find((spec) => spec?.names?.kind === object.kind && object.apiVersion.startsWith(`${spec.group}/`));
  const isNamespaced = own ? own.scope !== "Cluster" : (await unlessAbsent(lookUp(kube, object)))?.namespaced;
  if (!isNamespaced) return { ...object, metadata };
  return { ...object, metadata: { ...metadata, namespace: namespace || manifest.namespace } };
}

/** Helm prints no Namespace. One that the cluster's owner made is used, and is not the run's to change or remove. */
async function missingNamespaces(objects: Manifest[], own: string, { kube, info }: Place): Promise<Manifest[]> {
  const missing: Manifest[] = [];
  for (const name of new Set([own, ...objects.flatMap(({ metadata }) => metadata.namespace ?? [])])) {
    if (objects.some(({ kind, metadata }) => kind === "Namespace" && metadata.name === name)) continue;
    const found = await kube.find(namespaces, { name });
    if (found && found.metadata.labels?.[OWNER_LABEL] !== info.name) continue;
    missing.push({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  }
  return missing;
}
