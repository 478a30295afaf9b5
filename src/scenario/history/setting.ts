// What a setting is, and the parts that settings of one kind share.

import type { V1Volume } from "@kubernetes/client-node";
import type { Feature } from "../../subjects/features.ts";
import type { DeployerName, Observed } from "./observe.ts";

export type Value = string | number | Record<string, string | boolean>;
type Entry = Record<string, unknown>;

/** A kind of object that a value names. It is made before the deploy, unless its name is `ABSENT`. */
export type Referent = "Secret" | "ConfigMap" | "ServiceAccount" | "pull Secret" | "claim";
export const ABSENT = "absent";

export interface Setting {
  /** Settings that upstream's code handles together. Their misses are taken for one defect. */
  family: string;
  /** Two ordinary ones, and then the edge cases. */
  values: [Value, Value, ...Value[]];
  /** One that a deploy has to refuse. */
  invalid?: Value;
  /** The deployers for which upstream documents it. All by default. */
  only?: DeployerName[];
  needs?: Feature;
  /** An operator may put its own value in its place. */
  isOperatorsToo?: true;
  /** It shows only in a Node function that was built. */
  isOfBuild?: true;
  /** Its place in func.yaml. */
  key: string;
  /** Where that place is a list: its entry, and how to find that again. */
  list?: { entry(value: Value): Entry; isOwn(entry: Entry): boolean };
  /** `null` removes it. */
  flags?(value: Value | null): string[];
  variable?: string;
  /** The commands that write it into func.yaml, and take it out. */
  config?: { add(value: Value): string[]; remove?: string[] };
  /** The variable of the user's shell that holds the value. */
  shell?: string;
  names?(value: Value): [Referent, string];
  /** What the cluster or the function has for it. */
  seen(observed: Observed): unknown;
  /** What `seen` should give, where that is not the value itself. */
  means?(value: Value | undefined, deployer: DeployerName): unknown;
}

const MOUNTS = { secret: "/mnt/explored-secret", configMap: "/mnt/explored-config" };
const KINDS = { secret: "Secret", configMap: "ConfigMap" } as const;
type Store = keyof typeof KINDS;

/** Valid names of a Secret or a ConfigMap. */
const NAMES: Setting["values"] = ["first", "second", "two--dashes", "with.dot", `long-${"x".repeat(58)}`];

/** What a Secret or a ConfigMap holds. Each value says where it is from. */
export function contentOf(kind: "Secret" | "ConfigMap", name: string): Record<string, string> {
  return { key: `${kind} ${name}`, [wholeName(kind)]: `${kind} ${name}` };
}

const wholeName = (kind: string): string => `TEST_WHOLE_${kind.toUpperCase()}`;

export function variable(name: string, text: (value: Value) => string): Omit<Setting, "values"> {
  return {
    family: "variables",
    key: "run.envs",
    list: { entry: (value) => ({ name, value: text(value) }), isOwn: (entry) => entry.name === name },
    flags: (value) => ["--env", value === null ? `${name}-` : `${name}=${text(value)}`],
    config: {
      add: (value) => ["config", "envs", "add", "--name", name, "--value", text(value)],
      remove: ["config", "envs", "remove", "--name", name],
    },
    seen: ({ answer }) => answer.env[name],
  };
}

function fromStore(store: Store): Pick<Setting, "values" | "invalid" | "names" | "means"> {
  return {
    values: NAMES,
    invalid: ABSENT,
    names: (name) => [KINDS[store], `${name}`],
    means: (name) => name && contentOf(KINDS[store], `${name}`).key,
  };
}

export function keyOf(store: Store): Setting {
  return { ...variable(`TEST_${store.toUpperCase()}`, (name) => `{{ ${store}:${name}:key }}`), ...fromStore(store) };
}

export function allOf(store: Store): Setting {
  const text = (name: Value): string => `{{ ${store}:${name} }}`;
  return {
    ...fromStore(store),
    family: "imports",
    key: "run.envs",
    list: {
      entry: (name) => ({ value: text(name) }),
      isOwn: ({ name, value }) => !name && `${value}`.includes(`${store}:`),
    },
    config: { add: (name) => ["config", "envs", "add", "--value", text(name)] },
    seen: ({ answer }) => answer.env[wholeName(KINDS[store])],
  };
}

export function volume(
  path: string,
  source: (value: Value) => Entry,
  flags: (value: Value) => string[],
): Pick<Setting, "family" | "key" | "list" | "config"> {
  return {
    family: "volumes",
    key: "run.volumes",
    list: { entry: (value) => ({ ...source(value), path }), isOwn: (entry) => entry.path === path },
    config: {
      add: (value) => ["config", "volumes", "add", "--mount-path", path, ...flags(value)],
      remove: ["config", "volumes", "remove", "--mount-path", path],
    },
  };
}

export function mountedAt({ pod, container }: Observed, path: string): (V1Volume & { readOnly: boolean }) | undefined {
  const mount = container.volumeMounts?.find(({ mountPath }) => mountPath === path);
  const found = mount && pod.volumes?.find(({ name }) => name === mount.name);
  return found && { ...found, readOnly: Boolean(mount.readOnly || found.persistentVolumeClaim?.readOnly) };
}

export function filesOf(store: Store): Setting {
  return {
    ...fromStore(store),
    ...volume(
      MOUNTS[store],
      (name) => ({ [store]: name }),
      (name) => ["--type", store.toLowerCase(), "--source", `${name}`],
    ),
    seen: (observed) => {
      // Only a Node function says what it reads there.
      if (observed.answer.mounts) return observed.answer.mounts[store] ?? undefined;
      const { secret, configMap } = mountedAt(observed, MOUNTS[store]) ?? {};
      const name = store === "secret" ? secret?.secretName : configMap?.name;
      return name && contentOf(KINDS[store], name).key;
    },
  };
}

export function label(key: string, text: (value: Value) => string): Omit<Setting, "values"> {
  return {
    family: "labels",
    key: "deploy.labels",
    list: { entry: (value) => ({ key, value: text(value) }), isOwn: (entry) => entry.key === key },
    config: {
      add: (value) => ["config", "labels", "add", "--name", key, "--value", text(value)],
      remove: ["config", "labels", "remove", "--name", key],
    },
    seen: (observed) => markOf(observed, "labels", key),
  };
}

/** It belongs on the function's object and on its Pods alike. */
export function markOf({ metadata, template }: Observed, kind: "labels" | "annotations", key: string): unknown {
  const [object, pods] = [metadata[kind]?.[key], template[kind]?.[key]];
  return object === pods ? object : { object, pods };
}

export function text(flag: string): Pick<Setting, "flags" | "variable"> {
  return {
    flags: (value) => [`--${flag}`, `${value ?? ""}`],
    variable: `FUNC_${flag.toUpperCase().replaceAll("-", "_")}`,
  };
}

export function probe(kind: "liveness" | "readiness", values: Setting["values"]): Setting {
  return {
    family: "probes",
    values,
    key: `deploy.healthEndpoints.${kind}`,
    seen: ({ container }) => container[`${kind}Probe`]?.httpGet?.path,
    means: (path) => path ?? `/health/${kind}`,
  };
}

export function autoscaling({ template }: Observed, ...keys: string[]): string | undefined {
  return keys.map((key) => template.annotations?.[`autoscaling.knative.dev/${key}`]).find(Boolean);
}

/** Zero asks for the same as nothing. */
export const amount = (text: unknown): number | undefined => Number(text) || undefined;

/** As Kubernetes writes the quantities that the model has in another form. */
const CANONICAL: Record<string, string> = { "0.5": "500m", "1000m": "1", "1024Mi": "1Gi" };

export function quantity(kind: "requests" | "limits", name: "cpu" | "memory", values: Setting["values"]): Setting {
  const canonical = (value: unknown): unknown => value && (CANONICAL[`${value}`] ?? `${value}`);
  return {
    family: "resources",
    values,
    invalid: "plenty",
    key: `deploy.options.resources.${kind}.${name}`,
    seen: ({ container }) => canonical(container.resources?.[kind]?.[name]),
    means: canonical,
  };
}
