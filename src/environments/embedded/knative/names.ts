import type { ObjectMeta } from "../../../kube/objects.ts";

const GROUP = "serving.knative.dev";

/** Serving's labels and annotations. */
export const serving = {
  service: `${GROUP}/service`,
  serviceUid: `${GROUP}/serviceUID`,
  configuration: `${GROUP}/configuration`,
  configurationUid: `${GROUP}/configurationUID`,
  generation: `${GROUP}/configurationGeneration`,
  revision: `${GROUP}/revision`,
  revisionUid: `${GROUP}/revisionUID`,
  creator: `${GROUP}/creator`,
  lastModifier: `${GROUP}/lastModifier`,
  progressDeadline: `${GROUP}/progress-deadline`,
} as const;

/** A reference to another object in the same namespace. */
export function sibling({ namespace }: ObjectMeta, name = ""): { namespace: string | undefined; name: string } {
  return { namespace, name };
}
