import type { EnvironmentInfo } from "../../environments/environment.ts";
import type { Project } from "../../environments/services.ts";
import { RegistryClient } from "../../oci/client.ts";
import { pushImage, readImage } from "../../oci/images.ts";
import { digestOf, type Layer } from "../../oci/model.ts";

/** A client with the harness's own account for one project. */
export function clientFor({ host, prefix, unrecorded, ca }: Project, signal: AbortSignal): RegistryClient {
  const inProject = (repository: string): boolean => `${host}/${repository}/`.startsWith(`${prefix}/`);
  return new RegistryClient({
    credentials: (target) => (target.host === host && inProject(target.repository) ? unrecorded : undefined),
    ca,
    signal,
  });
}

/** Pushes the image of the reference operator and its pipeline steps, under a tag that comes from its content. */
export async function pushReferenceImage(
  project: Project,
  environment: EnvironmentInfo,
  layer: Layer,
  signal: AbortSignal,
): Promise<string> {
  using client = clientFor(project, signal);
  const base = await readImage(client, environment.images.tools, {
    os: "linux",
    architecture: environment.architecture,
  });
  const image = `${project.prefix}/func-ref:${digestOf(base.digest + layer.digest).slice("sha256:".length, 23)}`;
  const config = { Entrypoint: ["node", "/opt/func-ref/func-ref-operator.js"], User: "1000:1000" };
  await pushImage(client, image, { base, layers: [layer], config });
  return image;
}
