import type { V1Container, V1PolicyRule } from "@kubernetes/client-node";
import * as z from "zod";
import { FUNCTION_CRD, fieldsOf } from "../contract/function-api.ts";
import type { CustomResourceDefinition, Deployment, RoleBinding } from "../kube/core.ts";
import { type Manifest, parseManifests } from "../kube/manifests.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { readInput } from "../util/input-file.ts";

/** An operator's install manifest, taken apart. */
export interface OperatorManifest {
  namespace: string;
  serviceAccount: string;
  deployment: Manifest & Pick<Deployment, "spec">;
  /** Everything but that Deployment. */
  objects: Manifest[];
  /** The fields that its Function CRD keeps. */
  fields: string[];
}

export type Binding = Manifest & Pick<RoleBinding, "roleRef" | "subjects">;

const LIMIT_KIB = 4096;

const listOf = (item: z.ZodType): z.ZodType => z.array(item).optional();
/** The API server never sees the Deployment of an operator that runs as a binary. */
const containers = z.array(
  z.object({
    name: z.string(),
    command: listOf(z.string()),
    args: listOf(z.string()),
    env: listOf(z.object({ name: z.string(), value: z.string().optional() })),
    envFrom: listOf(z.object({})),
    volumeMounts: listOf(z.object({ mountPath: z.string() })),
  }),
);

export async function readOperatorManifest(file: string): Promise<OperatorManifest> {
  return parseOperatorManifest(await readInput(file, LIMIT_KIB), file);
}

/** The operator's own container, which a proxy or another sidecar may come before. */
export function containerOf({ deployment }: Pick<OperatorManifest, "deployment">): V1Container {
  const { metadata, spec } = deployment.spec.template;
  const named = (wanted?: string): V1Container | undefined => spec.containers.find(({ name }) => name === wanted);
  return (
    named(metadata?.annotations?.["kubectl.kubernetes.io/default-container"] ?? "manager") ??
    named("manager") ??
    spec.containers.find(({ name }) => !name.endsWith("proxy")) ??
    (spec.containers[0] as V1Container)
  );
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

  const written = operatorAmong(all);
  if (!written) throw new UsageError(`${source} needs a Deployment with a container`);
  // To Kubernetes, a field that a template left empty is not there.
  const deployment: typeof written = JSON.parse(JSON.stringify(written), (_key, value) => value ?? undefined);
  const [issue] = containers.safeParse(deployment.spec.template.spec.containers).error?.issues ?? [];
  if (issue) {
    throw new UsageError(
      `${source}, Deployment ${written.metadata.name}, containers.${issue.path.join(".")}: ${issue.message}`,
    );
  }
  const serviceAccount = accountOf(deployment);
  const account = (object: Pick<Manifest, "kind"> & { name?: string }): boolean =>
    object.kind === "ServiceAccount" && object.name === serviceAccount;
  // Helm leaves the namespace to `kubectl apply --namespace`, but has to name it in the bindings.
  const bound = bindingsIn(all)
    .flatMap(({ subjects }) => subjects ?? [])
    .find(account);
  const namespace = deployment.metadata.namespace || bound?.namespace || "default";
  const objects = all.filter((object) => object !== written);
  if (!objects.some(({ kind, metadata }) => account({ kind, name: metadata.name }))) {
    objects.unshift({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: serviceAccount, namespace } });
  }
  return {
    namespace,
    serviceAccount,
    deployment: { ...deployment, metadata: { ...deployment.metadata, namespace } },
    objects,
    fields: fieldsOf(crd as unknown as CustomResourceDefinition),
  };
}

/** The RoleBindings and ClusterRoleBindings that give the operator its rights. */
export function bindingsOf({
  objects,
  serviceAccount,
}: Pick<OperatorManifest, "objects" | "serviceAccount">): Binding[] {
  return bindingsIn(objects).filter(({ subjects }) =>
    subjects?.some(({ kind, name }) => kind === "ServiceAccount" && name === serviceAccount),
  );
}

export function rulesOf({ objects }: Pick<OperatorManifest, "objects">, { roleRef }: Binding): V1PolicyRule[] {
  const role = objects.find(({ kind, metadata }) => kind === roleRef?.kind && metadata.name === roleRef.name);
  return (role?.rules as V1PolicyRule[] | undefined) ?? [];
}

function bindingsIn(objects: Manifest[]): Binding[] {
  return objects.filter(({ kind }) => kind.endsWith("RoleBinding")) as Binding[];
}

function accountOf({ spec: { template } }: OperatorManifest["deployment"]): string {
  return template.spec.serviceAccountName || template.spec.serviceAccount || "default";
}

/** Of several Deployments, the one that may write a Function's status, or else one that is named as kubebuilder does. */
function operatorAmong(objects: Manifest[]): OperatorManifest["deployment"] | undefined {
  const deployments = (objects.filter(({ kind }) => kind === "Deployment") as OperatorManifest["deployment"][]).filter(
    ({ spec }) => spec?.template?.spec?.containers?.length,
  );
  const entitled = deployments.filter((deployment) =>
    bindingsOf({ objects, serviceAccount: accountOf(deployment) })
      .flatMap((binding) => rulesOf({ objects }, binding))
      .some(({ resources }) => resources?.includes("functions/status")),
  );
  const likely = entitled.length > 0 ? entitled : deployments;
  return likely.find(({ metadata }) => metadata.name.endsWith("controller-manager")) ?? likely[0];
}
