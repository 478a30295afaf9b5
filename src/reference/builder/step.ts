import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readDockerConfig } from "../../credentials/reader.ts";
import { BUILD_KEY } from "../../credentials/secret.ts";
import type { RegistryClient } from "../../oci/client.ts";
import { parseImageReference, type Repository } from "../../oci/reference.ts";
import type { Env } from "../../process/group.ts";
import { clientFor, type Login } from "../image/login.ts";
import { type BuildPaths, type BuildRequest, CA_KEY } from "./request.ts";

export interface Step {
  request: BuildRequest;
  paths: BuildPaths;
  /** The staged source, which the steps hand on to each other. */
  dir: string;
  /** The directory of the executables. */
  home: string;
  env: Env;
}

export function trustedCertificates({ paths }: Step): string | undefined {
  const file = join(paths.trust, CA_KEY);
  return paths.trust && existsSync(file) ? readFileSync(file, "utf8") : undefined;
}

/** A client that presents the build's credentials to one repository, which is the function's own by default. */
export function registryClient(step: Step, repository?: Repository): RegistryClient {
  const target = parseImageReference(step.request.imageName);
  const insecureHost = step.request.tlsVerify === "false" ? target.host : undefined;
  return clientFor(repository ?? target, loginFor(target, step), { insecureHost, ca: trustedCertificates(step) });
}

/** It is read from $DOCKER_CONFIG/config.json, as by other builders. */
function loginFor(target: Repository, { paths }: Step): Login {
  const file = join(paths.dockerConfig, BUILD_KEY);
  if (!existsSync(file)) throw new Error(`the build's Secret has no ${BUILD_KEY}`);
  const reading = readDockerConfig(readFileSync(file), target, BUILD_KEY);
  if (!reading.ok) throw new Error(reading.message);
  return reading.credentials;
}
