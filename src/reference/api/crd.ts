import * as z from "zod";
import type { Manifest } from "../../kube/manifests.ts";
import { FUNCTION_CRD, functions } from "./function.ts";
import { functionSpec } from "./spec.ts";
import { functionStatus } from "./status.ts";

const column = (name: string, jsonPath: string, type = "string"): object => ({ name, type, jsonPath });

export function functionCrd(): Manifest {
  const [group, version] = functions.apiVersion.split("/");
  const { kind, plural } = functions;
  const root = z
    .object({ spec: functionSpec, status: functionStatus.optional() })
    .describe("A Knative function whose source is in git.");
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: FUNCTION_CRD },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, listKind: `${kind}List`, plural, singular: "function", shortNames: ["func"] },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [
            column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
            column("Reason", '.status.conditions[?(@.type=="Ready")].reason'),
            column("Middleware", ".status.middleware.current"),
            column("Pending Rebuild", ".status.middleware.pendingRebuild"),
            column("Age", ".metadata.creationTimestamp", "date"),
          ],
          // The input side has no `additionalProperties: false`, which a structural schema may not have.
          schema: { openAPIV3Schema: z.toJSONSchema(root, { target: "openapi-3.0", io: "input" }) },
        },
      ],
    },
  };
}
