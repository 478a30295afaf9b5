import { readFile } from "node:fs/promises";
import type { Environment } from "../../environments/environment.ts";
import { projectClient } from "../../environments/system-project.ts";
import { pushImage } from "../../oci/images.ts";
import { layerFromFiles } from "../../oci/layers.ts";

/** The image that upstream's pipelines and upload Pods ask for, whatever its tag. */
export const FUNC_UTILS = "ghcr.io/knative/func-utils";

/** The program picks its job by the name that it is called by. */
const NAMES = ["deploy", "s2i", "s2i-generate", "scaffold", "sh", "socat"];

/** Makes the func-utils image around the user's `func-util`, for every Pod that asks for one of these repositories. */
export async function provideFuncUtil(
  environment: Environment,
  file: string | undefined,
  repositories: string[],
  signal: AbortSignal,
): Promise<void> {
  if (file === undefined) return environment.replaceImages?.({});
  const links = Object.fromEntries(NAMES.map((name) => [name, { symlink: "func-util" }]));
  const program = { content: await readFile(file), executable: true };
  const layer = await layerFromFiles({ "func-util": program, ...links }, { compress: false });
  using client = projectClient(environment.system, signal);
  const { pinned } = await pushImage(client, `${environment.system.prefix}/func-utils:given`, {
    layers: [layer],
    config: { Env: ["PATH=/"], User: "0:0" },
  });
  environment.replaceImages?.(Object.fromEntries(repositories.map((repository) => [repository, pinned])));
}
