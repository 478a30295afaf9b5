import { isDeepStrictEqual } from "node:util";
import { type EnvironmentInfo, environmentTraits, OWNER_LABEL } from "../environments/environment.ts";
import { type KubeClient, unlessAbsent } from "../kube/client.ts";
import { applyManifests, lookUp, type Manifest } from "../kube/manifests.ts";
import { keyOf } from "../kube/objects.ts";
import { UsageError } from "../util/errors.ts";
import { ownerLabels } from "./ownership.ts";

const idOf = ({ kind, metadata }: Manifest): string => `${kind} ${keyOf(metadata)}`;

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
    return environmentTraits[this.#environment.kind].isUsers;
  }

  async #refuseForeign(object: Manifest): Promise<void> {
    // A kind that only the manifest's own CRD brings has no objects yet.
    const resource = await unlessAbsent(lookUp(this.#kube, object));
    const found = resource && (await this.#kube.find(resource, object.metadata));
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
