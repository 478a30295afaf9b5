// What a user can ask of a function's workload: the values, where they can be given, and where they show.

import type { DeployerName } from "./observe.ts";
import {
  ABSENT,
  allOf,
  amount,
  autoscaling,
  filesOf,
  keyOf,
  label,
  markOf,
  mountedAt,
  probe,
  quantity,
  type Setting,
  text,
  type Value,
  variable,
  volume,
} from "./setting.ts";

/** Other paths and names start with these, so a CLI that matches by a prefix harms another setting. */
const [SCRATCH, PLAIN] = ["/mnt/explored", "TEST_S"];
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
  subscription: {
    family: "subscriptions",
    values: [
      { type: "created" },
      { type: "paid" },
      { type: "paid", source: "https://shop.example/north", size: "007" },
    ],
    // Upstream's tests say that keda does not support them yet.
    only: ["knative", "raw"],
    needs: "env:eventing",
    key: "deploy.subscriptions",
    list: { entry: (filters) => ({ source: "default", filters }), isOwn: () => true },
    config: {
      add: (value) => ["subscribe", ...Object.entries(value).flatMap((pair) => ["--filter", pair.join("=")])],
    },
    seen: ({ triggers }) => (triggers.length > 0 ? triggers.map(({ spec }) => spec.filter?.attributes) : undefined),
    means: (filters) => filters && [filters],
  },
  "build variable": {
    family: "build variables",
    values: ["blue", "green", "007", "a=b, c", `it's "d" $E`],
    isOfBuild: true,
    key: "build.buildEnvs",
    list: { entry: (value) => ({ name: "TEST_BUILD", value }), isOwn: () => true },
    seen: ({ answer }) => answer.built ?? undefined,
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
  // A limit with no request is reserved in full, also by a deleted Pod that still drains. So the usual ones are small.
  "limits.cpu": quantity("limits", "cpu", ["150m", "180m", "1000m", 0.5, 2]),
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
