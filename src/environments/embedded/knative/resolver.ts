import { knativeCredentials } from "../../../credentials/consumers/knative.ts";
import { serviceAccounts } from "../../../kube/core.ts";
import { type Revision, revisions } from "../../../kube/knative.ts";
import { parseImageReference, pinnedReference } from "../../../oci/reference.ts";
import { deadlineWith } from "../../../util/deadline.ts";
import { messageOf } from "../../../util/errors.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { keepTrying } from "../controllers/retry.ts";
import { findPullSecrets, withRegistry } from "../kubelet/registry.ts";

/** Neither is set while the first attempt goes on. */
export interface Resolution {
  digest?: string;
  failure?: string;
}

const TIMEOUT_MS = 30_000;

/** Turns Revisions' tags into digests in the background, and keeps trying until a Revision is deleted. */
export class TagResolver implements Disposable {
  readonly #cluster: Cluster;
  readonly #onChange: (revision: Revision) => void;
  readonly #work = new Map<string, { resolution: Resolution; stop: AbortController }>();

  constructor(cluster: Cluster, onChange: (revision: Revision) => void) {
    this.#cluster = cluster;
    this.#onChange = onChange;
    cluster.on(revisions, ({ type, object: { metadata } }) => {
      if (type !== "deleted") return;
      this.#work.get(metadata.uid)?.stop.abort();
      this.#work.delete(metadata.uid);
    });
  }

  /** Where the resolution stands. The first call starts it. */
  resolve(revision: Revision): Resolution {
    const known = this.#work.get(revision.metadata.uid);
    if (known) return known.resolution;
    const work = { resolution: {}, stop: new AbortController() };
    this.#work.set(revision.metadata.uid, work);
    const settle = (resolution: Resolution): void => {
      work.resolution = resolution;
      this.#onChange(revision);
    };
    const { signal } = work.stop;
    keepTrying(this.#cluster, {
      namespace: revision.metadata.namespace,
      signal,
      attempt: () => this.#lookUp(revision, deadlineWith(TIMEOUT_MS, signal)),
      onFailure: (error) => {
        const { image } = revision.spec.containers[0] ?? {};
        settle({ failure: `Unable to fetch image "${image}": failed to resolve image to digest: ${messageOf(error)}` });
        if (this.#cluster.isDeleting(revision)) work.stop.abort();
      },
    }).then(
      (digest) => settle({ digest }),
      () => {}, // Only an abort ends the attempts.
    );
    return work.resolution;
  }

  [Symbol.dispose](): void {
    for (const { stop } of this.#work.values()) stop.abort();
  }

  async #lookUp({ metadata: { namespace }, spec }: Revision, signal: AbortSignal): Promise<string> {
    const { kube } = this.#cluster;
    const image = spec.containers[0]?.image ?? "";
    const reference = parseImageReference(image);
    const account = await kube.find(serviceAccounts, { namespace, name: spec.serviceAccountName || "default" });
    const names = [...(spec.imagePullSecrets ?? []), ...(account?.imagePullSecrets ?? [])];
    const lookup = knativeCredentials(await findPullSecrets(kube, namespace, names), reference);
    // A digest is taken on trust, so only the kubelet finds out whether it can be pulled.
    if (reference.digest && lookup.outcome !== "error") return image;
    const visit = { host: reference.host, lookup, userAgent: "knative/stand-in (serving)", signal };
    const { digest } = await withRegistry(visit, (client) => client.getManifest(reference));
    return pinnedReference(reference, digest);
  }
}
