import type { Param, ParamSpec, ParamValue } from "../../../kube/tekton.ts";

/** By the name inside `$(...)`, such as `params.image`. */
export type Variables = Map<string, ParamValue>;

const REFERENCE = /\$\(([\w.\-[\]*'"]+)\)/g;

/** Replaces variables in every string of a value. A list item that is one array variable becomes its items. */
export function substitute<T>(value: T, variables: Variables): T {
  if (typeof value === "string") {
    return value.replace(REFERENCE, (whole, name: string) => {
      const found = lookUp(name, variables);
      return typeof found === "string" ? found : whole;
    }) as T;
  }
  if (Array.isArray(value))
    return value.flatMap((item) => arrayIn(item, variables) ?? [substitute(item, variables)]) as T;
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, field]) => {
    return [key, (key === "value" ? arrayIn(field, variables) : undefined) ?? substitute(field, variables)];
  });
  return Object.fromEntries(entries) as T;
}

/** The names of all the variables that a value refers to. */
export function referencesIn(value: unknown): string[] {
  if (typeof value === "string") return [...value.matchAll(REFERENCE)].map(([, name = ""]) => dotted(name));
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(referencesIn) : [];
}

/** The given params over the declared defaults. Params that nothing declares count too, as Tekton propagates them. */
export function paramVariables(declared: ParamSpec[] = [], given: Param[] = []): Variables {
  const defaults = declared.flatMap((spec) => (spec.default === undefined ? [] : [{ ...spec, value: spec.default }]));
  return new Map([...defaults, ...given].map(({ name, value }) => [`params.${name}`, value]));
}

export function missingParams(declared: ParamSpec[] = [], given: Param[] = []): string[] {
  const values = paramVariables(declared, given);
  return declared.map(({ name }) => name).filter((name) => !values.has(`params.${name}`));
}

export function mistypedParams(declared: ParamSpec[] = [], given: Param[] = []): string[] {
  const wrong = (spec: ParamSpec, { name, value }: Param): boolean =>
    spec.name === name && Array.isArray(value) !== (spec.type === "array" || Array.isArray(spec.default));
  return given.filter((param) => declared.some((spec) => wrong(spec, param))).map(({ name }) => name);
}

function arrayIn(item: unknown, variables: Variables): string[] | undefined {
  const name = typeof item === "string" ? /^\$\(([^()]+)\)$/.exec(item)?.[1] : undefined;
  const found = name === undefined ? undefined : lookUp(name, variables);
  return Array.isArray(found) ? found : undefined;
}

function lookUp(reference: string, variables: Variables): ParamValue | undefined {
  const [, name = "", index = "*"] = /^(.*?)(?:\[(\d+|\*)\])?$/.exec(dotted(reference)) ?? [];
  const found = variables.get(name);
  return index !== "*" && Array.isArray(found) ? found[Number(index)] : found;
}

function dotted(reference: string): string {
  return reference.replace(/\[["']([^"']+)["']\]/g, ".$1");
}
