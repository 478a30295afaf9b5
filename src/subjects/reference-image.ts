import type { EnvironmentInfo } from "../environments/environment.ts";
import { despiteRegistry } from "../environments/registry-retry.ts";
import type { Project } from "../environments/services.ts";
import { projectClient } from "../environments/system-project.ts";
import { pushImage, readImage } from "../oci/images.ts";
import { layerFromDirectory } from "../oci/layers.ts";
import { digestOf } from "../oci/model.ts";

/** Pushes the image of the reference operator and its pipeline steps, under a tag that comes from its content. */
export async function pushReferenceImage(
  project: Project,
  environment: EnvironmentInfo,
  dir: string,
  signal: AbortSignal,
): Promise<string> {
  const layer = await layerFromDirectory(dir, { at: "/opt/func-ref", compress: false });
  using client = projectClient(project, signal);
  const base = await readImage(client, environment.images.tools, {
    os: "linux",
    architecture: environment.architecture,
  });
  const image = `${project.prefix}/func-ref:${digestOf(base.digest + layer.digest).slice("sha256:".length, 23)}`;
  const config = { Entrypoint: ["node", "/opt/func-ref/func-ref-operator.js"], User: "1000:1000" };
  await despiteRegistry(() => pushImage(client, image, { base, layers: [layer], config }), signal);
  return image;
}
