// What a Function CRD makes of Functions that were stored under another.

import { isPlainObject, uniq } from "es-toolkit";
import { FUNCTION_CRD, type FunctionObject, functions } from "../contract/function-api.ts";
import { type KubeClient, pathOf } from "../kube/client.ts";
import type { CustomResourceDefinition, SchemaNode } from "../kube/core.ts";
import { isCrd } from "../kube/manifests.ts";
import { hasStatus } from "../kube/transport.ts";
import type { Subjects } from "../subjects/subjects.ts";

/** The outermost of these fields that the operator's CRD has no place for. */
export function droppedBy({ operator }: Subjects, fields: string[]): string[] {
  const crd = operator.manifest?.objects.find((object) => isCrd(object) && object.metadata.name === FUNCTION_CRD);
  const { versions = [] } = (crd?.spec as CustomResourceDefinition["spec"] | undefined) ?? {};
  const root = versions.find(({ name }) => functions.apiVersion.endsWith(`/${name}`))?.schema?.openAPIV3Schema;
  return uniq(fields.flatMap((field) => firstDropped(root ?? {}, field.split("."), []) ?? []));
}

function firstDropped(node: SchemaNode, [name, ...rest]: string[], above: string[]): string | undefined {
  if (name === undefined) return undefined;
  const { properties = {}, items, additionalProperties } = node;
  if (items) return firstDropped(items as SchemaNode, [name, ...rest], above);
  const child = Object.hasOwn(properties, name) && properties[name];
  if (child) return firstDropped(child, rest, [...above, name]);
  return additionalProperties || node["x-kubernetes-preserve-unknown-fields"] ? undefined : [...above, name].join(".");
}

/** The fields that a Function has a value in, such as `spec.repository.url`. */
export function fieldsIn({ spec, status }: FunctionObject): string[] {
  const walk = (value: unknown, path: string): string[] => {
    if (Array.isArray(value)) return value.flatMap((item) => walk(item, path));
    if (!isPlainObject(value)) return value === undefined ? [] : [path];
    return Object.entries(value).flatMap(([name, child]) => walk(child, `${path}.${name}`));
  };
  return uniq([...walk(spec, "spec"), ...walk(status, "status")]);
}

/** The fields for which the cluster would refuse this spec if it were applied anew. Nothing is stored. */
export async function refusedFields(kube: KubeClient, { metadata, spec }: FunctionObject): Promise<string[]> {
  const { apiVersion, kind } = functions;
  const body = { apiVersion, kind, metadata: { name: metadata.name }, spec };
  try {
    const path = pathOf(functions, { namespace: "default" });
    await kube.request({ method: "POST", path, query: { dryRun: "All" }, body });
    return [];
  } catch (error) {
    // The name is looked at only once the object is known to be valid.
    if (hasStatus(error, 409)) return [];
    if (!hasStatus(error, 400, 422)) throw error;
    // The rest of the message may quote a value, and a URL may hold a login.
    return uniq(error.message.match(/(?<=invalid: \[?|, )spec(\.\w+)*(?=: )/g) ?? ["spec"]);
  }
}
