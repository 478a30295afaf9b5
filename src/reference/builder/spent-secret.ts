import { ANONYMOUS, dockerConfigFor } from "../../credentials/credentials.ts";
import { BUILD_KEY } from "../../credentials/secret.ts";
import type { Secret } from "../../kube/core.ts";
import { INSTALL_KEY, SOURCE_KEY_PREFIX } from "./request.ts";

/** On the build's Secret, while it holds what a build needs: the name of that PipelineRun. */
export const RUN_ANNOTATION = "function.knative.dev/for-run";

/** The build's Secret without the login, npm's tokens and the source's key. What others keep in it stays. */
export function spent({ metadata, data = {}, ...secret }: Secret): Secret {
  const { [RUN_ANNOTATION]: _, ...annotations } = metadata.annotations ?? {};
  const kept = Object.entries(data).filter(([key]) => key !== INSTALL_KEY && !key.startsWith(SOURCE_KEY_PREFIX));
  // The key stays, since a pod that lacks it would wait and not fail.
  const empty = { [BUILD_KEY]: Buffer.from(dockerConfigFor("", ANONYMOUS)).toString("base64") };
  return { ...secret, metadata: { ...metadata, annotations }, data: { ...Object.fromEntries(kept), ...empty } };
}
