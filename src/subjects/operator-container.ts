// What an operator's Deployment tells it, for when its program runs on this machine instead of in that pod.
import { posix } from "node:path";
import type { V1Container, V1EnvVarSource } from "@kubernetes/client-node";
import { isShell } from "../environments/embedded/kubelet/shell.ts";
import { expand, type Variables } from "../environments/embedded/kubelet/variables.ts";
import { containerOf, type OperatorManifest } from "./operator-manifest.ts";

export interface ContainerSettings {
  args: string[];
  env: Record<string, string>;
}

/** Several operators run side by side here, on ports that the run chooses, and a scenario says if one is to elect. */
const POD_FLAG = /leader-elect|bind-address$|^disable-func-cli-update$/;
/** Scenarios have namespaces of their own, which no manifest can name. */
const POD_VARIABLE = "WATCH_NAMESPACE";

/**
 * The container's arguments and variables, as they would be in `namespace`. Left out are the flags that `given` has,
 * and all that only a pod could supply: a file in a volume, a Secret's value, the pod's name or address.
 */
export function containerSettings(manifest: OperatorManifest, namespace: string, given: string[]): ContainerSettings {
  const container = containerOf(manifest);
  const mounts = (container.volumeMounts ?? []).map(({ mountPath }) => posix.join(mountPath, "/"));
  const isMounted = (value: string): boolean => mounts.some((mount) => `${value}/`.startsWith(mount));
  const variables = variablesOf(container, manifest, namespace);
  const taken = grouped(given).map(([word]) => flagOf(word));
  const fits = ([word, value = word.slice(word.indexOf("=") + 1)]: Group): boolean => {
    const flag = flagOf(word);
    const isForPod = flag !== undefined && (POD_FLAG.test(flag) || taken.includes(flag));
    return !isForPod && !isMounted(value) && !/\$\([\w.-]+\)/.test(value);
  };
  const args = grouped(argumentsOf(container).map((word) => expand(word, variables)));
  const env = [...variables].filter(([name, { value }]) => name !== POD_VARIABLE && !isMounted(value));
  return { args: args.filter(fits).flat(), env: Object.fromEntries(env.map(([name, { value }]) => [name, value])) };
}

/** A word, or a flag with the value that follows it. */
type Group = [string] | [string, string];

function flagOf(word: string): string | undefined {
  return /^--?(\w[^=]*)/.exec(word)?.[1];
}

function grouped(words: string[]): Group[] {
  const groups: Group[] = [];
  for (const word of words) {
    const last = groups.at(-1);
    if (last?.length === 1 && /^--?\w[^=]*$/.test(last[0]) && !/^-(\D|$)/.test(word)) last.push(word);
    else groups.push([word]);
  }
  return groups;
}

/** What follows the program, which in a command such as `node main.js --flag` is its last word that is no flag. */
function argumentsOf({ command = [], args = [] }: V1Container): string[] {
  // The rest is a script.
  if (isShell(command[0] ?? "")) return [];
  const groups = grouped(command);
  return [...groups.slice(groups.findLastIndex(([word]) => !flagOf(word)) + 1).flat(), ...args];
}

function variablesOf(
  { envFrom = [], env = [] }: V1Container,
  manifest: OperatorManifest,
  namespace: string,
): Variables {
  const variables: Variables = new Map();
  for (const { configMapRef, prefix = "" } of envFrom) {
    for (const [key, value] of Object.entries(dataOf(manifest, configMapRef?.name))) {
      variables.set(prefix + key, { value });
    }
  }
  for (const { name, value = "", valueFrom } of env) {
    const found = valueFrom ? lookUp(valueFrom, manifest, namespace) : expand(value, variables);
    if (found !== undefined) variables.set(name, { value: found });
  }
  return variables;
}

function lookUp(source: V1EnvVarSource, manifest: OperatorManifest, namespace: string): string | undefined {
  const { configMapKeyRef, fieldRef } = source;
  if (configMapKeyRef) return dataOf(manifest, configMapKeyRef.name)[configMapKeyRef.key];
  if (fieldRef?.fieldPath === "metadata.namespace") return namespace;
  return fieldRef?.fieldPath === "spec.serviceAccountName" ? manifest.serviceAccount : undefined;
}

function dataOf({ objects, namespace }: OperatorManifest, name: string | undefined): Record<string, string> {
  const found = objects.find(
    ({ kind, metadata }) =>
      kind === "ConfigMap" && metadata.name === name && (metadata.namespace || namespace) === namespace,
  );
  return (found?.data as Record<string, string> | undefined) ?? {};
}
