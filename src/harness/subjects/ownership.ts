import type { EnvironmentInfo } from "../../environments/environment.ts";

export const OWNER_LABEL = "func-conformance.dev/environment";

/** Marks what a run created in a cluster. */
export function ownerLabels({ name }: EnvironmentInfo): Record<string, string> {
  return { [OWNER_LABEL]: name };
}
