import { isDeepStrictEqual } from "node:util";
import { type EnvironmentInfo, OWNER_LABEL } from "../environments/environment.ts";
import { type KubeClient, unlessAbsent } from "../kube/client.ts";
import { applyManifests, discover, lookUp, type Manifest } from "../kube/manifests.ts";
import { keyOf } from "../kube/objects.ts";
import { UsageError } from "../util/errors.ts";
import { ownerLabels } from "./ownership.ts";

const idOf = ({ kind, metadata }: Manifest): string => `${kind} ${keyOf(metadata)}`;

/** The objects whose API group neither the cluster nor their own CRDs provide, such as a ServiceMonitor. */
export async function unservedAmong(kube: KubeClient, objects: Manifest[]): Promise<Manifest[]> {
  const { groups } = await kube.request<{ groups: { name: string }[] }>({ path: "/apis" });
  const defined = objects.map(({ spec }) => (spec as { group?: string } | undefined)?.group);
  const known = new Set(["v1", ...groups.map(({ name }) => name), ...defined]);
  return objects.filter(({ apiVersion }) => !known.has(apiVersion.split("/")[0]));
}

/** The objects that the run has installed for an operator. */
export class ClusterObjects implements AsyncDisposable {
  readonly #kube: KubeClient;
  readonly #environment: EnvironmentInfo;
  readonly #installed = new Map<string, Manifest>();

  constructor(kube: KubeClient, environment: EnvironmentInfo) {
    this.#kube = kube;
    this.#environment = environment;
  }

  /** Installs these, and removes those of an earlier operator, so that no right is left over from it. */
  async replaceWith(objects: Manifest[], signal: AbortSignal): Promise<void> {
    if (this.#isUsers) await Promise.all(objects.map((object) => this.#refuseForeign(object)));
    // A binding's role cannot be changed in place.
    const stays = (old: Manifest): boolean =>
      objects.some((object) => idOf(object) === idOf(old) && isDeepStrictEqual(object.roleRef, old.roleRef));
    await this.#remove((object) => !stays(object) && object.kind !== "Namespace");
    for (const object of objects) this.#installed.set(idOf(object), object);
    const labels = ownerLabels(this.#environment);
    const labelled = objects.map((o) => ({
      ...o,
      metadata: { ...o.metadata, labels: { ...o.metadata.labels, ...labels } },
    }));
    await applyManifests(this.#kube, labelled, signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // A cluster of our own goes as a whole.
    if (this.#isUsers) await this.#remove(() => true);
  }

  get #isUsers(): boolean {
    return this.#environment.kind === "existing";
  }

  async #refuseForeign(object: Manifest): Promise<void> {
    if (object.metadata.namespace) return;
    const found = await this.#kube.find(await discover(this.#kube, object), object.metadata);
    if (!found || found.metadata.labels?.[OWNER_LABEL] === this.#environment.name) return;
    const state = found.metadata.deletionTimestamp ? "is still being deleted" : "already exists";
    throw new UsageError(
      `${idOf(object)} ${state}, and the run changes nothing that it did not create. ` +
        "To test the operator that the cluster has, pass --operator-installed",
    );
  }

  async #remove(chosen: (object: Manifest) => boolean): Promise<void> {
    for (const object of [...this.#installed.values()].filter(chosen).reverse()) {
      // One of a kind that the cluster does not serve was refused, and must not hold up the next operator.
      const resource = await unlessAbsent(lookUp(this.#kube, object));
      if (resource) await this.#kube.delete(resource, object.metadata);
      this.#installed.delete(idOf(object));
    }
  }
}
