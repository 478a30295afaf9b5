import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { V1Container } from "@kubernetes/client-node";
import { kubeletCredentials } from "../../../credentials/consumers/kubelet.ts";
import type { KubeClient } from "../../../kube/client.ts";
import type { Pod } from "../../../kube/core.ts";
import { readImage } from "../../../oci/images.ts";
import type { Blob } from "../../../oci/model.ts";
import { formatImageReference, parseImageReference, pinnedReference } from "../../../oci/reference.ts";
import { withoutZstd } from "../../../oci/zstd.ts";
import { StandInImages } from "../builders/catalogue.ts";
import { type Image, type Layer, unpackLayer } from "./layers.ts";
import { findPullSecrets, withRegistry } from "./registry.ts";

/** The images on the node. Each layer is unpacked once, whichever images share it. */
export class ImageStore {
  readonly standIns: StandInImages;
  readonly #kube: KubeClient;
  readonly #dir: string;
  readonly #images = new Map<string, Image>();
  readonly #layers = new Map<string, Promise<Layer>>();

  constructor(kube: KubeClient, dir: string) {
    this.#kube = kube;
    this.#dir = dir;
    this.standIns = new StandInImages(dir);
  }

  /** Pulls as the container's policy says. As on a real node, an image that is already there needs no credentials. */
  async ensure(pod: Pod, { image = "", imagePullPolicy }: V1Container, signal: AbortSignal): Promise<Image> {
    const reference = parseImageReference(image);
    const standIn = this.standIns.find(reference);
    if (standIn) return standIn;
    const name = reference.digest ? pinnedReference(reference, reference.digest) : formatImageReference(reference);
    const present = this.#images.get(name);
    if (present && imagePullPolicy !== "Always") return present;
    if (imagePullPolicy === "Never") {
      throw new Error(`Container image "${image}" is not present with pull policy of Never`);
    }

    const secrets = await findPullSecrets(this.#kube, pod.metadata.namespace, pod.spec.imagePullSecrets);
    const lookup = kubeletCredentials(secrets, reference);
    const visit = { host: reference.host, lookup, userAgent: "containerd/stand-in", signal };
    const pulled = await withRegistry(visit, async (client): Promise<Image> => {
      const { digest, config, layers: blobs } = await readImage(client, reference);
      const layers: Layer[] = [];
      for (const blob of blobs) layers.push(await this.#layer(blob));
      return { id: pinnedReference(reference, digest), config: config.config ?? {}, layers };
    }).catch((cause) => {
      throw new Error(`failed to pull and unpack image "${image}"`, { cause });
    });
    this.#images.set(name, pulled).set(pulled.id, pulled);
    return pulled;
  }

  async #layer(blob: Blob): Promise<Layer> {
    const known = this.#layers.get(blob.digest);
    if (known) return known;
    // Downloads are not shared, so one scenario's slow registry cannot hold up another's. The client checks the digest.
    const archive = join(this.#dir, `download-${randomUUID()}`);
    await mkdir(this.#dir, { recursive: true });
    try {
      await pipeline(await withoutZstd(blob), createWriteStream(archive));
      const unpacked = this.#layers.get(blob.digest) ?? this.#unpack(blob.digest, archive);
      this.#layers.set(blob.digest, unpacked);
      return await unpacked;
    } finally {
      await rm(archive, { force: true });
    }
  }

  async #unpack(digest: string, archive: string): Promise<Layer> {
    const dir = join(this.#dir, digest.replace(":", "-"));
    try {
      return await unpackLayer(createReadStream(archive), dir);
    } catch (cause) {
      await rm(dir, { recursive: true, force: true });
      this.#layers.delete(digest);
      throw new Error(`failed to extract layer ${digest}`, { cause });
    }
  }
}
