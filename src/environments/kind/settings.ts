import { statSync } from "node:fs";
import { resolve } from "node:path";
import { parseImageReference } from "../../oci/reference.ts";
import type { Env } from "../../process/group.ts";
import { UsageError } from "../../util/errors.ts";
import type { EnvironmentInfo } from "../environment.ts";
import { baseImages, imageMirror, imageName, matching, setting, wholeNumber } from "../settings.ts";
import { DEFAULT_VERSIONS, releaseVersion, type Versions, whyTooOld } from "./versions.ts";

export interface KindSettings {
  engine: string | undefined;
  workers: number;
  registryPort: number;
  /** 80 when that is free, by default. */
  ingressPort: number | undefined;
  /** Functions answer at NAME.NAMESPACE.`domain`. */
  domain: string;
  nodeImage: string;
  registryImage: string;
  baseImages: EnvironmentInfo["images"];
  mirror: URL | undefined;
  manifestsDir: string | undefined;
  versions: Versions;
}

// The image that kind 0.31.0 was released with.
const NODE_IMAGE =
  "docker.io/kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48";

export function readSettings(env: Env): KindSettings {
  const manifestsDir = setting(env, "MANIFESTS_DIR", directory);
  const versions = readVersions(env, manifestsDir);
  const nodeImage = setting(env, "NODE_IMAGE", imageName) ?? NODE_IMAGE;
  const why = whyTooOld(
    parseImageReference(nodeImage).tag,
    manifestsDir ? [] : [versions.knative, versions.kourier, versions.eventing],
  );
  // The tag of any other image than kind's own need not be a version of Kubernetes.
  if (why && nodeImage.includes("kindest/node:")) throw new UsageError(`FUNC_CONFORMANCE_NODE_IMAGE: ${why}`);
  return {
    engine: setting(env, "ENGINE", matching(/^(docker|podman)$/, "docker or podman")),
    workers: setting(env, "WORKERS", wholeNumber(0, 16)) ?? 2,
    registryPort: setting(env, "REGISTRY_PORT", wholeNumber(1024, 65535)) ?? 5001,
    ingressPort: setting(env, "INGRESS_PORT", wholeNumber(1, 65535)),
    domain: setting(env, "DOMAIN", matching(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/, "a domain name")) ?? "localhost",
    nodeImage,
    registryImage: setting(env, "REGISTRY_IMAGE", imageName) ?? "docker.io/library/registry:2.8.3",
    baseImages: baseImages(env),
    mirror: imageMirror(env),
    manifestsDir,
    versions,
  };
}

function readVersions(env: Env, manifestsDir: string | undefined): Versions {
  const version = (part: string): string | undefined =>
    setting(env, `${part}_VERSION`, (text) => {
      if (manifestsDir) throw new Error("FUNC_CONFORMANCE_MANIFESTS_DIR decides that; set only one of the two");
      return releaseVersion(text);
    });
  const knative = version("KNATIVE") ?? DEFAULT_VERSIONS.knative;
  // Kourier and Eventing have each of Serving's minor releases, but not each patch.
  const minor = knative.replace(/\d+$/, "0");
  const [kourier, eventing] = [version("KOURIER") ?? minor, version("EVENTING") ?? minor];
  return { tekton: version("TEKTON") ?? DEFAULT_VERSIONS.tekton, knative, kourier, eventing };
}

function directory(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path);
  throw new Error(`${path} is not a directory`);
}
