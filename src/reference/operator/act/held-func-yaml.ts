// A running workload's settings, as far as func.yaml can say them.
import type { V1EnvVar } from "@kubernetes/client-node";
import { isDeployment, type Placed } from "../../api/deployers.ts";
import type { Edits } from "../../func-yaml/index.ts";

/** An annotation by which the workload that a rebuild wrote is told from one that a person deployed. */
export const HELD_MARK = "func-operator-settings-held";

const FUNCS_LABEL = /^(boson\.dev|function\.knative\.dev)\/|^func\.domain$/;

/** The plain values, by their keys in a Secret. func.yaml may end up in the image, so it only refers to them. */
export function variablesOf({ spec }: Placed): Record<string, string> {
  const { env = [] } = spec.template.spec.containers[0] ?? {};
  return Object.fromEntries(env.flatMap(({ name, value }) => (value ? [[keyOf(name), value]] : [])));
}

/** `secret` holds the `variablesOf` the workload. */
export function settingsEdits(placed: Placed, secret: string): Edits {
  const { containers, volumes = [], serviceAccountName, imagePullSecrets } = placed.spec.template.spec;
  const { env = [], envFrom = [], volumeMounts = [] } = containers[0] ?? {};
  const whole = envFrom.map(({ secretRef, configMapRef }) => ({
    value: secretRef ? `{{ secret:${secretRef.name} }}` : `{{ configMap:${configMapRef?.name} }}`,
  }));
  const single = env.flatMap((variable) => {
    const value = referenceTo(variable, secret);
    return value && variable.name !== "BUILT" && /^[-._a-z][-.\w]*$/i.test(variable.name)
      ? { name: variable.name, value }
      : [];
  });
  const mounted = volumeMounts.flatMap(({ name, mountPath: path }) => {
    const { secret, configMap, persistentVolumeClaim, emptyDir } = volumes.find((volume) => volume.name === name) ?? {};
    const claim = persistentVolumeClaim && { ...persistentVolumeClaim };
    const source = {
      secret: secret?.secretName,
      configMap: configMap?.name,
      persistentVolumeClaim: claim,
      emptyDir: emptyDir && {},
    };
    return Object.values(source).some(Boolean) ? { path, ...source } : [];
  });
  // Upstream's func makes a Deployment's selector from its labels, and a selector can never change.
  const all = (isDeployment(placed) ? placed.spec.selector.matchLabels : placed.metadata.labels) ?? {};
  const labels = Object.entries(all).filter(([key, value]) => value && !FUNCS_LABEL.test(key));
  return {
    domain: all["func.domain"],
    "run.envs": [...whole, ...single],
    "run.volumes": mounted,
    "deploy.labels": labels.map(([key, value]) => ({ key, value })),
    "deploy.serviceAccountName": serviceAccountName,
    "deploy.imagePullSecret": imagePullSecrets?.[0]?.name,
    [`deploy.annotations.${HELD_MARK}`]: "in-a-secret",
  };
}

function referenceTo({ name, value, valueFrom }: V1EnvVar, secret: string): string | undefined {
  const { secretKeyRef, configMapKeyRef } = valueFrom ?? {};
  if (secretKeyRef) return `{{ secret:${secretKeyRef.name}:${secretKeyRef.key} }}`;
  if (configMapKeyRef) return `{{ configMap:${configMapKeyRef.name}:${configMapKeyRef.key} }}`;
  return value && `{{ secret:${secret}:${keyOf(name)} }}`;
}

function keyOf(variable: string): string {
  return `env.${variable.replace(/[^-\w]/g, (character) => `.${character.charCodeAt(0)}`)}`;
}
