import { type EnvironmentInfo, OWNER_LABEL } from "../environments/environment.ts";

/** Marks what a run created in a cluster. */
export function ownerLabels({ name }: EnvironmentInfo): Record<string, string> {
  return { [OWNER_LABEL]: name };
}
