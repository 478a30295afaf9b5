import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import type { Repository } from "./reference.ts";

export const mediaTypes = {
  manifest: "application/vnd.oci.image.manifest.v1+json",
  index: "application/vnd.oci.image.index.v1+json",
  config: "application/vnd.oci.image.config.v1+json",
  layer: "application/vnd.oci.image.layer.v1.tar+gzip",
  dockerManifest: "application/vnd.docker.distribution.manifest.v2+json",
  dockerIndex: "application/vnd.docker.distribution.manifest.list.v2+json",
  dockerLayer: "application/vnd.docker.image.rootfs.diff.tar.gzip",
} as const;

export interface Platform {
  os: string;
  architecture: string;
  variant?: string;
}

/** Linux on this machine's CPU, in Go's spelling. */
export const machinePlatform: Platform = {
  os: "linux",
  architecture:
    ({ x64: "amd64", ia32: "386", ppc64: "ppc64le" } as Record<string, string>)[process.arch] ?? process.arch,
};

export interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
  annotations?: Record<string, string>;
  platform?: Platform;
}

export interface ImageManifest {
  schemaVersion: 2;
  mediaType?: string;
  config: Descriptor;
  layers: Descriptor[];
  annotations?: Record<string, string>;
}

/** How a container of the image is run. Go writes `null` for what is not set. */
export interface RunConfig {
  Entrypoint?: string[] | null;
  Cmd?: string[] | null;
  Env?: string[] | null;
  WorkingDir?: string;
  User?: string;
  Labels?: Record<string, string> | null;
  ExposedPorts?: Record<string, object> | null;
  Volumes?: Record<string, object> | null;
  StopSignal?: string | undefined;
}

export interface ImageConfig extends Platform {
  created?: string;
  config?: RunConfig;
  rootfs: { type: "layers"; diff_ids: string[] | null };
  history?: { created?: string; created_by?: string; empty_layer?: boolean }[] | null;
}

/** Content that can be pushed. It is opened only if the registry lacks it. */
export interface Blob extends Descriptor {
  open(): Readable | Promise<Readable>;
  /** A repository that has it already, from which the same registry can mount it. */
  origin?: Repository;
}

export interface Layer extends Blob {
  /** The digest of the uncompressed archive. */
  diffId: string;
}

/** A manifest or an index, exactly as the registry holds it. */
export interface RawManifest {
  mediaType: string;
  digest: string;
  bytes: Buffer;
}

export function digestOf(content: Buffer | string, algorithm = "sha256"): string {
  return `${algorithm}:${createHash(algorithm).update(content).digest("hex")}`;
}

export function blobOf(mediaType: string, bytes: Buffer): Blob {
  return { mediaType, digest: digestOf(bytes), size: bytes.length, open: () => Readable.from([bytes]) };
}
