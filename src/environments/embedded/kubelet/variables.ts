import type { V1Container, V1EnvVarSource } from "@kubernetes/client-node";
import type { KubeClient } from "../../../kube/client.ts";
import type { Pod } from "../../../kube/core.ts";
import { podField, readData } from "./volumes.ts";

export interface Variable {
  value: string;
  /** Came from a Secret or a ConfigMap, and so reaches the program as it is, even if it looks like a path. */
  verbatim?: boolean;
}

export type Variables = Map<string, Variable>;

/** A container's `envFrom` and `env`. Errors have the kubelet's words. */
export async function resolveVariables(kube: KubeClient, pod: Pod, container: V1Container): Promise<Variables> {
  const variables: Variables = new Map();
  for (const { secretRef, configMapRef, prefix = "" } of container.envFrom ?? []) {
    const data = await readData({ kube, pod }, secretRef ? "secret" : "configmap", secretRef ?? configMapRef ?? {});
    for (const [key, value] of data) variables.set(prefix + key, { value: value.toString(), verbatim: true });
  }
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    const resolved = valueFrom ? await lookUp(kube, pod, valueFrom) : expand(value, variables);
    if (resolved !== undefined) variables.set(name, { value: resolved, verbatim: Boolean(valueFrom) });
  }
  return variables;
}

/** Replaces `$(NAME)` as Kubernetes does. `$$` is one dollar sign, and an unknown name stays as written. */
export function expand(text: string, variables: Variables): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name?: string) =>
    name === undefined ? "$" : (variables.get(name)?.value ?? whole),
  );
}

async function lookUp(kube: KubeClient, pod: Pod, source: V1EnvVarSource): Promise<string | undefined> {
  const ref = source.secretKeyRef ?? source.configMapKeyRef;
  if (!ref) return podField(pod, source.fieldRef?.fieldPath);
  const value = (await readData({ kube, pod }, source.secretKeyRef ? "secret" : "configmap", ref)).get(ref.key);
  if (value || ref.optional) return value?.toString();
  const kind = source.secretKeyRef ? "Secret" : "ConfigMap";
  throw new Error(`couldn't find key ${ref.key} in ${kind} ${pod.metadata.namespace}/${ref.name}`);
}
