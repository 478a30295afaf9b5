import { type KubeObject, resource } from "../../kube/objects.ts";
import type { FunctionSpec } from "./spec.ts";
import type { FunctionStatus } from "./status.ts";

// Only types come from the schemas, so that using the API does not load zod.
export type { FunctionSpec, FunctionStatus };

export interface FunctionObject extends KubeObject {
  spec: FunctionSpec;
  status?: FunctionStatus;
}

export const functions = resource<FunctionObject>("functions.dev/v1alpha1", "Function", "functions");

export const FUNCTION_CRD = "functions.functions.dev";
/** Any annotation with this prefix asks the operator to look again. It removes them once it has. */
export const REQUEST_PREFIX = "functions.knative.dev/";
export const LAST_DEPLOYED = `${REQUEST_PREFIX}last-deployed`;

export interface GitLocation {
  url: string;
  /** The remote's default branch when absent. */
  ref: string | undefined;
  dir: string;
  secret: string | undefined;
}

/** Where a Function's source is, whichever of the three schemas it is written in. */
export function gitLocation({ source, repository }: FunctionSpec): GitLocation | undefined {
  if (source) {
    return { url: source.repositoryUrl, ref: source.reference || "main", dir: ".", secret: source.authSecretRef?.name };
  }
  if (!repository) return undefined;
  const { url, branch, revision, path, dir, authSecretRef } = repository;
  return { url, ref: revision || branch || undefined, dir: dir || path || ".", secret: authSecretRef?.name };
}
