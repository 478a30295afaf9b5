import { readFile } from "node:fs/promises";
import type { Environment } from "../../environments/environment.ts";
import { projectClient } from "../../environments/system-project.ts";
import { pushImage } from "../../oci/images.ts";
import { layerFromFiles } from "../../oci/layers.ts";
import { parseImageReference } from "../../oci/reference.ts";
import type { Prepared } from "./prepare.ts";

/** The image that upstream's pipelines and upload Pods ask for, whatever its tag. */
export const FUNC_UTILS = "ghcr.io/knative/func-utils";

/** The program picks its job by the name that it is called by. */
const NAMES = ["deploy", "s2i", "s2i-generate", "scaffold", "sh", "socat"];

/** Makes the func-utils image around the user's `func-util`, for every Pod that asks for it. */
export async function provideFuncUtil(
  environment: Environment,
  { choice: { funcUtil: file }, cli, operatorCli }: Prepared,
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
  // A build of func can name another image, and `version` then says so.
  const named = [cli, operatorCli].flatMap((one) => one?.helperImages ?? []).map(parseImageReference);
  const repositories = [FUNC_UTILS, ...named.map(({ host, repository }) => `${host}/${repository}`)];
  environment.replaceImages?.(Object.fromEntries(repositories.map((repository) => [repository, pinned])));
}
