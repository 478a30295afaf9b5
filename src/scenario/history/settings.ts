// What a user can ask of a function's workload: the values, where they can be given, and where they show.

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
  /** Its place in func.yaml. */
  key: string;
  /** Where that place is a list: its entry, and how to find that again. */
  list?: { entry(value: Value): Entry; isOwn(entry: Entry): boolean };
  /** `null` removes it. */
  flags?(value: Value | null): string[];
  variable?: string;
  /** The arguments of `func config`. */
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
/** Other paths and names start with these, so a CLI that matches by a prefix harms another setting. */
const [SCRATCH, PLAIN] = ["/mnt/explored", "TEST_S"];
const KINDS = { secret: "Secret", configMap: "ConfigMap" } as const;
type Store = keyof typeof KINDS;

/** Valid names of a Secret or a ConfigMap. */
const NAMES: Setting["values"] = ["first", "second", "two--dashes", "with.dot", `long-${"x".repeat(58)}`];

/** What a Secret or a ConfigMap holds. Each value says where it is from. */
export function contentOf(kind: "Secret" | "ConfigMap", name: string): Record<string, string> {
  return { key: `${kind} ${name}`, [wholeName(kind)]: `${kind} ${name}` };
}

const wholeName = (kind: string): string => `TEST_WHOLE_${kind.toUpperCase()}`;

function variable(name: string, text: (value: Value) => string): Omit<Setting, "values"> {
  return {
    family: "variables",
    key: "run.envs",
    list: { entry: (value) => ({ name, value: text(value) }), isOwn: (entry) => entry.name === name },
    flags: (value) => ["--env", value === null ? `${name}-` : `${name}=${text(value)}`],
    config: {
      add: (value) => ["envs", "add", "--name", name, "--value", text(value)],
      remove: ["envs", "remove", "--name", name],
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

function keyOf(store: Store): Setting {
  return { ...variable(`TEST_${store.toUpperCase()}`, (name) => `{{ ${store}:${name}:key }}`), ...fromStore(store) };
}

function allOf(store: Store): Setting {
  const text = (name: Value): string => `{{ ${store}:${name} }}`;
  return {
    ...fromStore(store),
    family: "imports",
    key: "run.envs",
    list: {
      entry: (name) => ({ value: text(name) }),
      isOwn: ({ name, value }) => !name && `${value}`.includes(`${store}:`),
    },
    config: { add: (name) => ["envs", "add", "--value", text(name)] },
    seen: ({ answer }) => answer.env[wholeName(KINDS[store])],
  };
}

function volume(
  path: string,
  source: (value: Value) => Entry,
  flags: (value: Value) => string[],
): Pick<Setting, "family" | "key" | "list" | "config"> {
  return {
    family: "volumes",
    key: "run.volumes",
    list: { entry: (value) => ({ ...source(value), path }), isOwn: (entry) => entry.path === path },
    config: {
      add: (value) => ["volumes", "add", "--mount-path", path, ...flags(value)],
      remove: ["volumes", "remove", "--mount-path", path],
    },
  };
}

function mountedAt({ pod, container }: Observed, path: string): (V1Volume & { readOnly: boolean }) | undefined {
  const mount = container.volumeMounts?.find(({ mountPath }) => mountPath === path);
  const found = mount && pod.volumes?.find(({ name }) => name === mount.name);
  return found && { ...found, readOnly: Boolean(mount.readOnly || found.persistentVolumeClaim?.readOnly) };
}

function filesOf(store: Store): Setting {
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

function label(key: string, text: (value: Value) => string): Omit<Setting, "values"> {
  return {
    family: "labels",
    key: "deploy.labels",
    list: { entry: (value) => ({ key, value: text(value) }), isOwn: (entry) => entry.key === key },
    config: {
      add: (value) => ["labels", "add", "--name", key, "--value", text(value)],
      remove: ["labels", "remove", "--name", key],
    },
    seen: (observed) => markOf(observed, "labels", key),
  };
}

/** It belongs on the function's object and on its Pods alike. */
function markOf({ metadata, template }: Observed, kind: "labels" | "annotations", key: string): unknown {
  const [object, pods] = [metadata[kind]?.[key], template[kind]?.[key]];
  return object === pods ? object : { object, pods };
}

function text(flag: string): Pick<Setting, "flags" | "variable"> {
  return {
    flags: (value) => [`--${flag}`, `${value ?? ""}`],
    variable: `FUNC_${flag.toUpperCase().replaceAll("-", "_")}`,
  };
}

function probe(kind: "liveness" | "readiness", values: Setting["values"]): Setting {
  return {
    family: "probes",
    values,
    key: `deploy.healthEndpoints.${kind}`,
    seen: ({ container }) => container[`${kind}Probe`]?.httpGet?.path,
    means: (path) => path ?? `/health/${kind}`,
  };
}

function autoscaling({ template }: Observed, ...keys: string[]): string | undefined {
  return keys.map((key) => template.annotations?.[`autoscaling.knative.dev/${key}`]).find(Boolean);
}

/** Zero asks for the same as nothing. */
const amount = (text: unknown): number | undefined => Number(text) || undefined;

/** As Kubernetes writes the quantities that the model has in another form. */
const CANONICAL: Record<string, string> = { "0.5": "500m", "1000m": "1", "1024Mi": "1Gi" };

function quantity(kind: "requests" | "limits", name: "cpu" | "memory", values: Setting["values"]): Setting {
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

const fieldsOf = (value: Value): Record<string, string | boolean> => (typeof value === "object" ? value : {});
const SHELL = { variable: "EXPLORED_VARIABLE", label: "EXPLORED_LABEL" };
/** What keda's deployer takes where func.yaml has no bound. */
const KEDA_BOUNDS = { min: 1, max: 10 };

const table = {
  env: {
    ...variable(PLAIN, String),
    values: ["blue", "green", "", 'a=b,c "d" \\e #f: $G-', "two\nlines\n", " grün ✓ ", "007", "null"],
  },
  "env from the shell": {
    ...variable("TEST_SHELL", () => `{{ env:${SHELL.variable} }}`),
    family: "variables from the shell",
    values: ["early", "late", "a: b=c"],
    shell: SHELL.variable,
  },
  "env from a Secret": keyOf("secret"),
  "env from a ConfigMap": keyOf("configMap"),
  "all of a Secret": allOf("secret"),
  "all of a ConfigMap": allOf("configMap"),
  "Secret volume": filesOf("secret"),
  "ConfigMap volume": filesOf("configMap"),
  emptyDir: {
    ...volume(
      SCRATCH,
      (emptyDir) => ({ emptyDir }),
      (value) => {
        const { medium = "", sizeLimit = "" } = fieldsOf(value);
        return ["--type", "emptydir", "--medium", `${medium}`, "--size", `${sizeLimit}`];
      },
    ),
    values: [{ medium: "Memory", sizeLimit: "16Mi" }, { sizeLimit: "32Mi" }, {}],
    seen: (observed) => mountedAt(observed, SCRATCH)?.emptyDir,
  },
  claim: {
    ...volume(
      "/mnt/explored-claim",
      (persistentVolumeClaim) => ({ persistentVolumeClaim }),
      (value) => {
        const { claimName, readOnly } = fieldsOf(value);
        return ["--type", "pvc", "--source", `${claimName}`, ...(readOnly ? ["--read-only"] : [])];
      },
    ),
    values: [{ claimName: "first", readOnly: true }, { claimName: "second" }],
    invalid: { claimName: ABSENT },
    // Knative takes claims only with a feature flag.
    only: ["raw", "keda"],
    names: (value) => ["claim", `${fieldsOf(value).claimName}`],
    seen: (observed) => {
      const { persistentVolumeClaim: claim, readOnly } = mountedAt(observed, "/mnt/explored-claim") ?? {};
      return claim && { claimName: claim.claimName, ...(readOnly && { readOnly }) };
    },
  },
  label: { ...label("example.com/team", String), values: ["blue", "green", "", "007", "true"], invalid: "not valid!" },
  "label from the shell": {
    ...label("author", () => `{{ env:${SHELL.label} }}`),
    family: "labels from the shell",
    values: ["alice", "bob"],
    shell: SHELL.label,
  },
  annotation: {
    family: "annotations",
    values: ["finance", "sales", "", "1.10", '{"owner": "blue"}', "C:\\temp", "two\nlines", "a <b> & 'c' ✓"],
    key: "deploy.annotations.division",
    seen: (observed) => markOf(observed, "annotations", "division"),
  },
  domain: {
    family: "domain",
    values: ["example.com", "example.org"],
    invalid: "Not_A_Domain",
    only: ["knative"],
    key: "domain",
    ...text("domain"),
    seen: ({ metadata }) => metadata.labels?.["func.domain"],
  },
  "service account": {
    family: "account",
    values: ["first", "second", "with.dot"],
    invalid: ABSENT,
    key: "deploy.serviceAccountName",
    ...text("service-account"),
    names: (name) => ["ServiceAccount", `${name}`],
    seen: ({ pod }) => (pod.serviceAccountName === "default" ? undefined : pod.serviceAccountName || undefined),
  },
  "pull Secret": {
    family: "pull Secret",
    values: ["pull-first", "pull-second"],
    needs: "cli:pull-secret",
    isOperatorsToo: true,
    key: "deploy.imagePullSecret",
    ...text("image-pull-secret"),
    names: (name) => ["pull Secret", `${name}`],
    seen: ({ pod }) => pod.imagePullSecrets?.map(({ name }) => name).join() || undefined,
  },
  // Every runtime answers at these paths.
  liveness: probe("liveness", ["/health/readiness", "/"]),
  readiness: probe("readiness", ["/", "/health/liveness"]),
  "scale.min": {
    family: "scale",
    values: [2, 1],
    invalid: -1,
    key: "deploy.options.scale.min",
    seen: (observed) => observed.replicas?.min ?? amount(autoscaling(observed, "min-scale", "minScale")),
    means: (min, deployer) => min ?? (deployer === "knative" ? undefined : KEDA_BOUNDS.min),
  },
  "scale.max": {
    family: "scale",
    values: [4, 5, 0],
    invalid: -1,
    only: ["knative", "keda"],
    key: "deploy.options.scale.max",
    seen: (observed) => {
      const { replicas } = observed;
      if (!replicas) return amount(autoscaling(observed, "max-scale", "maxScale"));
      return (replicas.max ?? KEDA_BOUNDS.max) >= KEDA_BOUNDS.max ? undefined : replicas.max;
    },
    means: amount,
  },
  "scale.metric": {
    family: "scale",
    values: ["rps", "concurrency"],
    invalid: "colour",
    only: ["knative"],
    key: "deploy.options.scale.metric",
    seen: (observed) => autoscaling(observed, "metric"),
  },
  "scale.target": {
    family: "scale",
    values: [75, 12.5, 0.01],
    only: ["knative"],
    key: "deploy.options.scale.target",
    seen: (observed) => amount(autoscaling(observed, "target")),
  },
  "scale.utilization": {
    family: "scale",
    values: [80, 55.5, 1, 100],
    invalid: 101,
    only: ["knative"],
    key: "deploy.options.scale.utilization",
    seen: (observed) => amount(autoscaling(observed, "target-utilization-percentage", "targetUtilizationPercentage")),
  },
  "requests.cpu": quantity("requests", "cpu", ["10m", "20m"]),
  "requests.memory": quantity("requests", "memory", ["32Mi", "48Mi", "64M"]),
  "limits.cpu": quantity("limits", "cpu", ["800m", "900m", "1000m", 0.5, 2]),
  "limits.memory": quantity("limits", "memory", ["256Mi", "384Mi", "1024Mi"]),
  concurrency: {
    family: "concurrency",
    values: [50, 60, 0],
    invalid: -1,
    only: ["knative"],
    key: "deploy.options.resources.limits.concurrency",
    seen: ({ pod }) => amount(pod.containerConcurrency),
    means: amount,
  },
} satisfies Record<string, Setting>;

export type SettingName = keyof typeof table;
export const settings: Record<SettingName, Setting> = table;
export const settingNames = Object.keys(table) as SettingName[];

export type Settings = Partial<Record<SettingName, Value>>;
/** `null` removes a setting. */
export type Changes = Partial<Record<SettingName, Value | null>>;

export function entriesOf<T>(some: Partial<Record<SettingName, T>>): [SettingName, T][] {
  return Object.entries(some) as [SettingName, T][];
}

export function appliesTo(name: SettingName, deployer: DeployerName): boolean {
  return settings[name].only?.includes(deployer) ?? true;
}

/** Whether a rebuild has to keep it. An operator does not have the user's shell. */
export function outlastsRebuild(name: SettingName): boolean {
  return !settings[name].shell && !settings[name].isOperatorsToo;
}

/** The first or the second ordinary value of every setting that a deployer has. */
export function ordinaryValues(which: 0 | 1, deployer: DeployerName, except: SettingName[] = []): Changes {
  const names = settingNames.filter((name) => appliesTo(name, deployer) && !except.includes(name));
  return Object.fromEntries(names.map((name) => [name, settings[name].values[which]]));
}

export function removalOf(changes: Changes): Changes {
  return Object.fromEntries(Object.keys(changes).map((name) => [name, null]));
}
