import type { ProjectOptions, RegistryRequest } from "../../services.ts";
import type { Caller } from "../accounts.ts";
import type { Faults } from "../faults.ts";

export interface ProjectState extends ProjectOptions {
  faults: Faults<RegistryRequest>;
  /**
   * `repository@reference` of all that was pushed. The store keeps one pool of blobs for all repositories,
   * so without this list any account could read another project's layers through its own path.
   */
  contents: Set<string>;
  removed: boolean;
}

/** Whether a caller, who is anonymous if undefined, has a right in a project. */
export function mayAccess(caller: Caller<ProjectState> | undefined, project: ProjectState, action: string): boolean {
  if (caller && !caller.valid) return false;
  if (action === "pull" && project.anonymousPull) return true;
  return caller?.account?.owner === project && (action === "pull" || caller.account.access === "push");
}
