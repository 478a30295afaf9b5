import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Env } from "../../process/group.ts";
import type { EnvironmentInfo } from "../environment.ts";
import { baseImages, imageMirror, imageName, matching, setting, wholeNumber } from "../settings.ts";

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
}

// The image that kind 0.31.0 was released with.
const NODE_IMAGE =
  "docker.io/kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48";

export function readSettings(env: Env): KindSettings {
  return {
    engine: setting(env, "ENGINE", matching(/^(docker|podman)$/, "docker or podman")),
    workers: setting(env, "WORKERS", wholeNumber(0, 16)) ?? 2,
    registryPort: setting(env, "REGISTRY_PORT", wholeNumber(1024, 65535)) ?? 5001,
    ingressPort: setting(env, "INGRESS_PORT", wholeNumber(1, 65535)),
    domain: setting(env, "DOMAIN", matching(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/, "a domain name")) ?? "localhost",
    nodeImage: setting(env, "NODE_IMAGE", imageName) ?? NODE_IMAGE,
    registryImage: setting(env, "REGISTRY_IMAGE", imageName) ?? "docker.io/library/registry:2.8.3",
    baseImages: baseImages(env),
    mirror: imageMirror(env),
    manifestsDir: setting(env, "MANIFESTS_DIR", directory),
  };
}

function directory(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path);
  throw new Error(`${path} is not a directory`);
}
