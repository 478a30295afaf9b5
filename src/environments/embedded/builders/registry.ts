import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { containersImageCredentials } from "../../../credentials/consumers/containers-image.ts";
import { dockerCredentials } from "../../../credentials/consumers/docker.ts";
import type { Lookup } from "../../../credentials/consumers/lookup.ts";
import { RegistryClient, type RegistryClientOptions } from "../../../oci/client.ts";
import { isLoopbackHost, type Repository } from "../../../oci/reference.ts";
import type { Credentials } from "../../../oci/session.ts";
import type { Env } from "../../../process/group.ts";
import { onTheWire } from "../kubelet/registry.ts";
import { builderLacks } from "./failures.ts";

/** A client for one repository. Like the node, the builders reach only this machine. */
export function clientFor({ host }: Repository, options: RegistryClientOptions): RegistryClient {
  if (!isLoopbackHost(host)) throw builderLacks(`the registry ${host}, which is not on this machine`);
  return new RegistryClient(options);
}

/** The first login in containers/image's files. An auth file that buildah is given replaces only the first of them. */
export function buildahLogin(image: Repository, authFile: string | undefined, env: Env): Credentials | undefined {
  const home = env.HOME ?? "";
  const legacy = join(home, ".dockercfg");
  const files = [
    authFile ?? (env.XDG_RUNTIME_DIR && join(env.XDG_RUNTIME_DIR, "containers/auth.json")),
    join(env.XDG_CONFIG_HOME || join(home, ".config"), "containers/auth.json"),
    join(env.DOCKER_CONFIG || join(home, ".docker"), "config.json"),
    legacy,
  ];
  for (const file of files) {
    if (!file || !existsSync(file)) continue;
    const content = file === legacy ? Buffer.from(`{"auths":${readFileSync(file)}}`) : readFileSync(file);
    const login = loginOf(containersImageCredentials(content, image.host, image.repository), file);
    if (login) return login;
  }
  return undefined;
}

/**
 * go-containerregistry's default keychain, which reads one file. The lifecycle asks it for the registry and not for the
 * repository, and goes on with no login when it fails.
 */
export function lifecycleLogin(image: Repository, env: Env): Credentials | undefined {
  if (env.CNB_REGISTRY_AUTH) throw builderLacks("CNB_REGISTRY_AUTH");
  const inHome = join(env.HOME ?? "", ".docker/config.json");
  const docker = env.DOCKER_CONFIG ? join(env.DOCKER_CONFIG, "config.json") : inHome;
  const podman = [env.REGISTRY_AUTH_FILE, env.XDG_RUNTIME_DIR && join(env.XDG_RUNTIME_DIR, "containers/auth.json")];
  // Any docker config in the home directory keeps it from looking further, even when DOCKER_CONFIG hides that one.
  const file = (existsSync(inHome) ? [docker] : [docker, ...podman]).find((path) => path && existsSync(path));
  if (!file) return undefined;
  const lookup = dockerCredentials(readFileSync(file), image.host);
  return lookup.outcome === "error" ? undefined : loginOf(lookup, file);
}

function loginOf(lookup: Lookup, file: string): Credentials | undefined {
  if (lookup.outcome === "error") throw new Error(`reading JSON file "${file}": ${lookup.reason}`);
  return lookup.outcome === "found" ? onTheWire(lookup.credentials[0]) : undefined;
}
