import { RegistryClient } from "../oci/client.ts";
import type { EnvironmentFeature } from "./environment.ts";
import type { Project, RegistryService } from "./services.ts";

/** What an environment offers when both gateways are its own and the whole cluster reaches them. */
export const gatewayFeatures: EnvironmentFeature[] = [
  "env:registry-gateway",
  "env:registry-hosts",
  "env:git-gateway",
  "env:git-ssh",
];

export function createSystemProject(registry: RegistryService): Promise<Project> {
  return registry.createProject({ name: "system", scope: "", anonymousPull: true });
}

/** A client with the harness's own rights in the project, and none anywhere else. */
export function projectClient(
  project: Project,
  signal: AbortSignal,
  insecure?: (host: string) => boolean,
): RegistryClient {
  return new RegistryClient({
    credentials: ({ host, repository }) =>
      `${host}/${repository}`.startsWith(`${project.root ?? project.prefix}/`) ? project.unrecorded : undefined,
    ca: project.ca,
    insecure,
    signal,
  });
}
