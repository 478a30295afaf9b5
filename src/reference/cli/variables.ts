import type { V1EnvFromSource, V1EnvVar } from "@kubernetes/client-node";
import type { Env } from "../../process/group.ts";
import { UsageError } from "../../util/errors.ts";
import type { Variable } from "../func-yaml/index.ts";
import { isVariableName } from "../func-yaml/validate.ts";

const REFERENCE = /^\{\{\s*(env|secret|configMap):([\w.-]+)(?::([\w.-]+))?\s*\}\}$/;

/** The variables after `--env NAME=VALUE` and `--env NAME-`. */
export function applyEnvFlags(current: Variable[], flags: string[]): Variable[] {
  return flags.reduce((variables, flag) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(flag) ?? /^([^=]+)-$/.exec(flag) ?? [];
    // The flag is not quoted: with its name forgotten, it may be a secret.
    if (!name) throw new UsageError("--env takes NAME=VALUE, or NAME- to remove a variable");
    if (value === undefined) return variables.filter((variable) => variable.name !== name);
    if (!isVariableName(name)) throw new UsageError(`"${name}" is not a valid name for a variable`);
    const at = variables.findIndex((variable) => variable.name === name);
    return at < 0 ? variables.concat({ name, value }) : variables.with(at, { name, value });
  }, current);
}

/** A container's variables. `deployed` supplies `{{ env:X }}` where X is unset, as it is when an operator rebuilds. */
export function containerVariables(
  variables: Variable[],
  env: Env,
  deployed: V1EnvVar[] = [],
): { env: V1EnvVar[]; envFrom: V1EnvFromSource[] } {
  const result = { env: [] as V1EnvVar[], envFrom: [] as V1EnvFromSource[] };
  for (const { name, value = "" } of variables) {
    const [, kind, source = "", key] = REFERENCE.exec(value) ?? [];
    const inCluster = kind === "secret" || kind === "configMap";
    if (name && inCluster && key) result.env.push({ name, valueFrom: { [`${kind}KeyRef`]: { name: source, key } } });
    else if (!name && inCluster && !key) result.envFrom.push({ [`${kind}Ref`]: { name: source } });
    else if (!name)
      throw new UsageError("a variable needs a name, or the value {{ secret:NAME }} or {{ configMap:NAME }}");
    else {
      const fallback = deployed.find((variable) => variable.name === name)?.value;
      result.env.push({ name, value: localValue(name, value, env, fallback) });
    }
  }
  return result;
}

/** A plain value, or that of `{{ env:X }}`. */
export function localValue(name: string, value: string, env: Env, fallback?: string): string {
  if (!value.startsWith("{{")) return value;
  const [, kind, source = "", key] = REFERENCE.exec(value) ?? [];
  if (kind !== "env" || key) {
    const forms = "{{ env:NAME }} or, for a variable at run time, {{ secret:NAME:KEY }} or {{ configMap:NAME:KEY }}";
    throw new UsageError(`the value of ${name} starts with {{, but is not ${forms}`);
  }
  const found = env[source] ?? fallback;
  if (found === undefined)
    throw new UsageError(`${name} takes its value from the variable ${source}, which is not set`);
  return found;
}
