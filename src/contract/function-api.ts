import type { CustomResourceDefinition, SchemaNode } from "../kube/core.ts";
import { type Condition, conditionOf, type KubeObject, resource } from "../kube/objects.ts";

interface SecretRef {
  name: string;
}

/** A Function as upstream documents it, in any of the three schemas that share `v1alpha1`. */
export interface FunctionObject extends KubeObject {
  spec: {
    source?: { repositoryUrl?: string; reference?: string; authSecretRef?: SecretRef };
    repository?: {
      url?: string;
      branch?: string;
      path?: string;
      revision?: string;
      dir?: string;
      authSecretRef?: SecretRef;
    };
    registry?: { path?: string; insecure?: boolean; authSecretRef?: SecretRef };
    autoUpdateMiddleware?: boolean;
  };
  status?: {
    name?: string;
    runtime?: string;
    observedGeneration?: number;
    conditions?: Condition[];
    git?: { resolvedBranch?: string; resolvedRevision?: string; observedCommit?: string; lastChecked?: string };
    deployment?: { image?: string; deployer?: string; runtime?: string; imageBuilt?: string; revision?: string };
    middleware?: {
      current?: string;
      available?: string;
      autoUpdate?: { enabled: boolean; source?: string };
      pendingRebuild?: boolean;
      lastRebuild?: string;
    };
    service?: { url?: string; ready?: string };
    history?: { time: string; message: string }[];
  };
}

export const functions = resource<FunctionObject>("functions.dev/v1alpha1", "Function", "functions");
export const FUNCTION_CRD = "functions.functions.dev";

/** The fields that a CRD keeps, as paths such as `spec.repository.branch`. */
export function fieldsOf(crd: Pick<CustomResourceDefinition, "spec">): string[] {
  const walk = (node: SchemaNode | undefined, prefix: string): string[] =>
    Object.entries(node?.properties ?? {}).flatMap(([name, child]) => [
      prefix + name,
      ...walk(child, `${prefix}${name}.`),
    ]);
  return walk(crd.spec.versions.find(({ name }) => name === "v1alpha1")?.schema?.openAPIV3Schema, "");
}

/** The condition, if it speaks of the Function's current spec. */
export function currentCondition(object: FunctionObject, type: string): Condition | undefined {
  const condition = conditionOf(object, type);
  const observed = condition?.observedGeneration ?? object.status?.observedGeneration;
  return observed === object.metadata.generation ? condition : undefined;
}
