import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import { FUNCTION_CRD, fieldsOf } from "../contract/function-api.ts";
import type { CustomResourceDefinition, Deployment } from "../kube/core.ts";
import { type Manifest, parseManifests } from "../kube/manifests.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { readInput } from "../util/input-file.ts";

/** An operator's install manifest, taken apart. */
export interface OperatorManifest {
  namespace: string;
  serviceAccount: string;
  deployment: Manifest & Pick<Deployment, "spec">;
  /** Everything but the Deployment. */
  objects: Manifest[];
  /** The fields that its Function CRD keeps. */
  fields: string[];
}

const LIMIT_KIB = 4096;

export async function readOperatorManifest(file: string): Promise<OperatorManifest> {
  return parseOperatorManifest(await readInput(file, LIMIT_KIB), file);
}

/** The operator's own container. */
export function containerOf({ deployment }: OperatorManifest): V1Container | undefined {
  return deployment.spec.template.spec.containers[0];
}

export function versionLabelOf({ deployment }: OperatorManifest): string | undefined {
  return deployment.metadata.labels?.["app.kubernetes.io/version"];
}

export function parseOperatorManifest(text: string, source: string): OperatorManifest {
  let all: Manifest[];
  try {
    all = parseManifests(text, source);
  } catch (error) {
    throw new UsageError(`cannot read ${source}: ${messageOf(error).replace(`${source}, `, "")}`);
  }
  const crd = all.find(({ kind, metadata }) => kind === "CustomResourceDefinition" && metadata.name === FUNCTION_CRD);
  if (!crd) throw new UsageError(`${source} does not hold the CRD ${FUNCTION_CRD}; name the whole install manifest`);

  const deployments = all.filter(({ kind }) => kind === "Deployment") as OperatorManifest["deployment"][];
  const deployment = deployments.find(({ metadata }) => metadata.name.endsWith("controller-manager")) ?? deployments[0];
  const pod: V1PodSpec | undefined = deployment?.spec?.template?.spec;
  if (!deployment?.metadata.namespace || !pod?.serviceAccountName || !pod.containers?.length) {
    throw new UsageError(`${source} needs a Deployment with a namespace, a serviceAccountName and a container`);
  }
  return {
    namespace: deployment.metadata.namespace,
    serviceAccount: pod.serviceAccountName,
    deployment,
    objects: all.filter(({ kind }) => kind !== "Deployment"),
    fields: fieldsOf(crd as unknown as CustomResourceDefinition),
  };
}
