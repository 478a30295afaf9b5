import { posix } from "node:path";
import type { FuncYaml, Variable, Volume } from "./schema.ts";

const QUANTITY = /^[+-]?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;
const DOMAIN = /^(?=.{1,253}$)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;
const LABEL_WORD = /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i;

/**
 * What keeps a func.yaml from being built or deployed, by upstream's rules. Such a file still opens, so that its
 * function can be described and deleted. A fault names the key, and never quotes a value.
 */
export function faultsOf(config: FuncYaml): string[] {
  const { build, run, deploy } = config;
  return [
    ...choices(config),
    ...variables("build.buildEnvs", build.buildEnvs),
    ...variables("run.envs", run.envs),
    ...volumes(run.volumes),
    ...labels(deploy.labels),
    ...options(deploy.options),
    ...subscriptions(deploy.subscriptions),
  ];
}

export function isVariableName(name: string): boolean {
  return /^(?!\.$|\.\.)[-._a-zA-Z][-.\w]*$/.test(name);
}

export function isQuantity(text: string): boolean {
  return QUANTITY.test(text);
}

export function isLabelValue(value: string): boolean {
  return value === "" || LABEL_WORD.test(value);
}

function* choices({ invoke = "http", domain, build: { builder = "pack" } }: FuncYaml): Generator<string> {
  if (!/^(http|cloudevents?)$/i.test(invoke)) yield "invoke must be http or cloudevent";
  if (!["pack", "s2i", "host"].includes(builder)) yield "build.builder must be pack, s2i or host";
  if (domain && !DOMAIN.test(domain)) yield "domain must be a DNS name in lower case";
}

function* subscriptions(list: FuncYaml["deploy"]["subscriptions"]): Generator<string> {
  for (const [index, { source, filters }] of list.entries()) {
    const key = `deploy.subscriptions.${index}`;
    if (!DOMAIN.test(source)) yield `${key}.source must be the name of a Broker`;
    const invalid = Object.keys(filters).find((name) => !/^[a-z][a-z\d]*$/.test(name));
    if (invalid !== undefined)
      yield `${key}.filters: "${invalid}" must be lower-case letters and digits, starting with a letter`;
  }
}

function* variables(key: string, list: Variable[]): Generator<string> {
  const seen = new Set<string>();
  for (const [index, { name, value }] of list.entries()) {
    if (value === undefined) yield `${key}.${index} needs a value; write "" for an empty one`;
    if (name === undefined) {
      if (key !== "run.envs") yield `${key}.${index} needs a name`;
    } else if (!isVariableName(name)) yield `${key}.${index}.name is not a valid name for a variable`;
    else if (seen.has(name)) yield `${key}.${index} sets ${name} a second time`;
    else seen.add(name);
  }
}

function* volumes(list: Volume[]): Generator<string> {
  const seen = new Set<string>();
  for (const [index, { path, ...sources }] of list.entries()) {
    const place = path && posix.join(path, ".");
    if (!place || seen.has(place) || Object.values(sources).filter(Boolean).length !== 1) {
      yield `run.volumes.${index} needs a path of its own, and one of secret, configMap, persistentVolumeClaim and emptyDir`;
    }
    if (place) seen.add(place);
    const { medium = "Memory", sizeLimit = "0" } = sources.emptyDir ?? {};
    if (medium !== "Memory") yield `run.volumes.${index}.emptyDir.medium must be Memory, or absent`;
    if (!QUANTITY.test(sizeLimit)) yield `run.volumes.${index}.emptyDir.sizeLimit must be a quantity, such as 64Mi`;
  }
}

function* labels(list: FuncYaml["deploy"]["labels"]): Generator<string> {
  for (const [index, { key, value = "" }] of list.entries()) {
    const [word = "", prefix = "a", ...more] = key.split("/").reverse();
    if (more.length > 0 || !DOMAIN.test(prefix) || !LABEL_WORD.test(word)) {
      yield `deploy.labels.${index}.key is not a valid key for a label`;
    }
    if (!value.startsWith("{{") && !isLabelValue(value))
      yield `deploy.labels.${index}.value is not a valid value for a label`;
  }
}

function* options({ scale, resources }: FuncYaml["deploy"]["options"]): Generator<string> {
  const { min = 0, max = min, metric = "rps", target = 1, utilization = 1 } = scale;
  // A maximum of 0 is no limit.
  if (max > 0 && max < min) yield "deploy.options.scale.max must not be less than min; leave it out for no limit";
  if (metric !== "concurrency" && metric !== "rps") yield "deploy.options.scale.metric must be concurrency or rps";
  if (target < 0.01) yield "deploy.options.scale.target must be at least 0.01";
  if (utilization < 1 || utilization > 100) yield "deploy.options.scale.utilization must be from 1 to 100";
  for (const [section, { cpu = "0", memory = "0" }] of Object.entries(resources)) {
    if (!QUANTITY.test(cpu)) yield `deploy.options.resources.${section}.cpu must be a quantity, such as 500m`;
    if (!QUANTITY.test(memory)) yield `deploy.options.resources.${section}.memory must be a quantity, such as 256Mi`;
  }
}
