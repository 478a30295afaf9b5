import type { V1Volume, V1VolumeMount } from "@kubernetes/client-node";
import type { KnativeService } from "../../../kube/knative.ts";
import type { Draft } from "../../../kube/objects.ts";
import type { Env } from "../../../process/group.ts";
import { UsageError } from "../../../util/errors.ts";
import type { Placed } from "../../api/deployers.ts";
import { type FuncYaml, isLabelValue, type Volume } from "../../func-yaml/index.ts";
import { functionLabels, INSECURE_ANNOTATION } from "../names.ts";
import { containerVariables, localValue } from "../variables.ts";

export interface Deployment {
  config: FuncYaml;
  namespace: string;
  image: string;
  /** The registry's host, if it is insecure. */
  insecureHost: string | undefined;
  /** A new time makes a new revision. */
  built: Date;
  env: Env;
}

const PORT = 8080;

/** The Knative Service for a function, in upstream's shape. From an existing one it keeps what func does not own. */
export function serviceFor(deployment: Deployment, existing?: Placed): Draft<KnativeService> {
  const { config, namespace, image, insecureHost, built } = deployment;
  const { deploy, run } = config;
  const {
    requests,
    limits: { concurrency, ...limits },
  } = deploy.options.resources;
  const labels = labelsOf(deployment, existing);
  const annotations = { ...deploy.annotations, "function.knative.dev/deployer": "knative" };
  const { env, envFrom } = containerVariables(
    run.envs,
    deployment.env,
    existing?.spec.template.spec.containers[0]?.env,
  );
  const { volumes, volumeMounts } = volumesOf(run.volumes);
  const container = {
    image,
    env: [
      { name: "BUILT", value: built.toISOString().replace(/[-:]|\..*/g, "") },
      ...env.filter(({ name }) => name !== "BUILT"),
      ...(env.some(({ name }) => name === "ADDRESS") ? [] : [{ name: "ADDRESS", value: "0.0.0.0" }]),
    ],
    envFrom: unlessEmpty(envFrom),
    volumeMounts: unlessEmpty(volumeMounts),
    resources: { requests: unlessEmpty(defined(requests)), limits: unlessEmpty(defined(limits)) },
    livenessProbe: { httpGet: { path: deploy.healthEndpoints.liveness ?? "/health/liveness", port: PORT } },
    readinessProbe: { httpGet: { path: deploy.healthEndpoints.readiness ?? "/health/readiness", port: PORT } },
    securityContext: existing?.spec.template.spec.containers[0]?.securityContext ?? {
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["ALL"] },
      seccompProfile: { type: "RuntimeDefault" },
    },
  };
  // Knative refuses an update that drops its record of who made the Service.
  const knatives = Object.entries(existing?.metadata.annotations ?? {}).filter(([key]) =>
    /^serving\.knative\.dev\/(creator|lastModifier)$/.test(key),
  );
  return {
    metadata: {
      ...existing?.metadata,
      name: config.name,
      namespace,
      labels,
      annotations: {
        ...withoutRevisionSettings(annotations),
        ...Object.fromEntries(knatives),
        ...defined({ [INSECURE_ANNOTATION]: insecureHost }),
      },
    },
    spec: {
      ...existing?.spec,
      template: {
        metadata: { labels, annotations: { ...annotations, ...scaleAnnotations(config) } },
        spec: {
          ...existing?.spec.template.spec,
          containers: [container, ...(existing?.spec.template.spec.containers.slice(1) ?? [])],
          containerConcurrency: concurrency,
          serviceAccountName: deploy.serviceAccountName,
          imagePullSecrets: deploy.imagePullSecret ? [{ name: deploy.imagePullSecret }] : undefined,
          volumes: unlessEmpty(volumes),
        },
      },
    },
  };
}

function labelsOf({ config, env }: Deployment, existing?: Placed): Record<string, string> {
  const own = config.deploy.labels.map(({ key, value = "" }) => [
    key,
    localValue(key, value, env, existing?.metadata.labels?.[key]),
  ]);
  const [invalid] = own.find(([, value = ""]) => !isLabelValue(value)) ?? [];
  if (invalid)
    throw new UsageError(`the variable that the label ${invalid} names does not hold a valid value for a label`);
  return {
    ...Object.fromEntries(own),
    ...functionLabels(config),
    ...defined({ "boson.dev/function": "true", "func.domain": config.domain }),
  };
}

// Knative takes these on the template only.
function withoutRevisionSettings(annotations: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => !key.startsWith("autoscaling.knative.dev/")));
}

function scaleAnnotations({ deploy }: FuncYaml): Record<string, string> {
  const { min, max, metric, target, utilization } = deploy.options.scale;
  const settings = { "min-scale": min, "max-scale": max, metric, target, "target-utilization-percentage": utilization };
  return Object.fromEntries(
    Object.entries(defined(settings)).map(([key, value]) => [`autoscaling.knative.dev/${key}`, value]),
  );
}

function volumesOf(wanted: Volume[]): { volumes: V1Volume[]; volumeMounts: V1VolumeMount[] } {
  const mounted = wanted.map(({ path = "", secret, configMap, persistentVolumeClaim, emptyDir }, index) => {
    const sources = [
      secret && { secret: { secretName: secret } },
      configMap && { configMap: { name: configMap } },
      persistentVolumeClaim && { persistentVolumeClaim },
      emptyDir && { emptyDir },
    ].filter((source) => typeof source === "object");
    // The name of a Secret may be longer than that of a volume, and may have dots.
    const name = `volume-${index}`;
    const readOnly = Boolean(secret || configMap || persistentVolumeClaim?.readOnly);
    return { volume: { name, ...sources[0] }, mount: { name, mountPath: path, readOnly } };
  });
  return { volumes: mounted.map(({ volume }) => volume), volumeMounts: mounted.map(({ mount }) => mount) };
}

function defined(values: Record<string, string | number | undefined>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : [[key, `${value}`]])),
  );
}

function unlessEmpty<T extends object>(value: T): T | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}
