import type { Environment } from "../environments/environment.ts";
import { parseImageReference } from "../oci/reference.ts";
import { newCounterDirectory } from "./counting.ts";
import type { Prepared } from "./prepare.ts";

/** The image that upstream's pipelines and upload Pods ask for, whatever its tag. */
const FUNC_UTILS = "ghcr.io/knative/func-utils";
/** Every release of func asks for this tag, which upstream builds from its main branch. */
export const RELEASED_FUNC_UTILS: string = `${FUNC_UTILS}:v2`;

/** The program picks its job by the name that it is called by. */
const JOBS = ["deploy", "s2i", "s2i-generate", "scaffold", "sh", "socat"];

/** Makes the func-utils image around the user's `func-util`, for every Pod that asks for it. */
export async function provideFuncUtil(
  environment: Environment,
  { choice: { funcUtil: file }, cli, operatorCli, counting, baseEnv }: Prepared,
): Promise<void> {
  if (file === undefined) return environment.provideProgram?.(undefined);
  // A build of func can name another image, and `version` then says so.
  const named = [cli, operatorCli].flatMap((one) => one?.helperImages ?? []).map(parseImageReference);
  const repositories = [FUNC_UTILS, ...named.map(({ host, repository }) => `${host}/${repository}`)];
  const envIn = (namespace: string): Record<string, string> => ({
    GOCOVERDIR: counting ? newCounterDirectory(counting, namespace) : (baseEnv.GOCOVERDIR ?? ""),
  });
  await environment.provideProgram?.({ file, names: ["func-util", ...JOBS], repositories, envIn });
}
