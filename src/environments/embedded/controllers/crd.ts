import type { Manifest } from "../../../kube/manifests.ts";
import type { Resource } from "../../../kube/objects.ts";

export interface CrdOptions {
  shortNames?: string[];
  /** The condition that `kubectl get` shows. Kinds that have none have no status. */
  condition?: string;
  /** More columns, each with its JSON path. */
  columns?: Record<string, string>;
  /** The schema of the spec, where no webhook checks it. */
  spec?: object;
}

/** A CRD that keeps any field. The admission webhooks do the checking, as in the real projects. */
export function openCrd({ apiVersion, kind, plural }: Resource, options: CrdOptions = {}): Manifest {
  const [group, version] = apiVersion.split("/");
  const { shortNames, condition, spec } = options;
  const field = (name: string): string => `.status.conditions[?(@.type=="${condition}")].${name}`;
  const columns = { ...options.columns, ...(condition && { [condition]: field("status"), Reason: field("reason") }) };
  const served = {
    name: version,
    served: true,
    storage: true,
    schema: {
      openAPIV3Schema: { type: "object", properties: spec && { spec }, "x-kubernetes-preserve-unknown-fields": true },
    },
    subresources: condition ? { status: {} } : undefined,
    additionalPrinterColumns: Object.entries(columns).map(([name, jsonPath]) => ({ name, jsonPath, type: "string" })),
  };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: "Namespaced", names: { kind, plural, shortNames }, versions: [served] },
  };
}
