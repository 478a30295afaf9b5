import { UsageError } from "../../util/errors.ts";

export const NAME_LABEL = "function.knative.dev/name";
export const RUNTIME_LABEL = "function.knative.dev/runtime";
/** On a Service: the registry host that was declared insecure, so that `describe` can read the image too. */
export const INSECURE_ANNOTATION = "function.knative.dev/insecure-registry";

/** A function in a namespace. */
export interface FunctionRef {
  name: string;
  namespace: string;
}

/** The labels by which `delete` finds all that was made for a function. */
export function functionLabels({ name, runtime }: { name: string; runtime: string }): Record<string, string> {
  return { [NAME_LABEL]: name, [RUNTIME_LABEL]: runtime };
}

export function ownedBy({ name, namespace }: FunctionRef): { namespace: string; labelSelector: string } {
  return { namespace, labelSelector: `${NAME_LABEL}=${name}` };
}

/** Knative's rule for a Service. A name that passes is also safe in a label selector. */
export function checkFunctionName(name: string): string {
  if (/^[a-z]([a-z\d-]{0,61}[a-z\d])?$/.test(name)) return name;
  const rule = "at most 63 lower-case letters, digits and hyphens, starting with a letter and not ending with a hyphen";
  throw new UsageError(`invalid function name "${name}": it must have ${rule}`);
}

export function checkNamespace(name: string): string {
  if (/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name)) return name;
  throw new UsageError(`invalid namespace "${name}": it must have at most 63 lower-case letters, digits and hyphens`);
}
