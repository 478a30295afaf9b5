import type { V1PolicyRule } from "@kubernetes/client-node";
import { stringify } from "yaml";
import type { Manifest } from "../../../kube/manifests.ts";
import { functionCrd } from "../../api/crd.ts";
import { CONFIG_MAP, MANAGER } from "../names.ts";
import { type DeploymentOptions, managerDeployment, metricsService } from "./deployment.ts";
import { managerRules, metricsAuthRules, systemRules, upstreamCliRules } from "./rules.ts";

export interface InstallOptions extends DeploymentOptions {
  /** The image holds upstream's `func`, whose pipeline needs more rights. */
  upstreamCli: boolean;
}

const RBAC = "rbac.authorization.k8s.io";

/** Everything that a cluster needs to run the operator. */
export function installManifests(options: InstallOptions): Manifest[] {
  const { namespace, watchNamespaces, upstreamCli, secureMetrics } = options;
  const rules = upstreamCli ? [...managerRules, ...upstreamCliRules] : managerRules;
  const scopes = watchNamespaces.length > 0 ? watchNamespaces : [undefined];
  const objects: Manifest[] = [
    {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: namespace, labels: { "pod-security.kubernetes.io/warn": "restricted" } },
    },
    functionCrd(),
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: MANAGER, namespace } },
    ...grant("func-operator-system", systemRules, namespace, namespace),
    ...scopes.flatMap((scope) => grant("func-operator-manager", rules, namespace, scope)),
    ...(secureMetrics ? metricsRoles(namespace) : []),
    // With no keys, so that applying an upgrade never undoes an administrator's settings.
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name: CONFIG_MAP, namespace } },
    metricsService(options),
    managerDeployment(options),
  ];
  return objects.map((object) => {
    // `make undeploy` selects by component. Deleting the CRD or the namespace would take users' objects along,
    // and the ConfigMap holds the administrator's settings.
    const stays =
      object.kind === "CustomResourceDefinition" || object.kind === "Namespace" || object.kind === "ConfigMap";
    const labels = {
      "app.kubernetes.io/name": "func-operator",
      ...(stays ? {} : { "app.kubernetes.io/component": "operator" }),
      ...object.metadata.labels,
    };
    return { ...object, metadata: { ...object.metadata, labels } };
  });
}

export function toYaml(manifests: Manifest[]): string {
  // Kubernetes reads YAML 1.1, in which more plain words than in 1.2 are not strings.
  const options = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
  return manifests.map((manifest) => `---\n${stringify(manifest, options)}`).join("");
}

/** A role and its binding to the operator: in one namespace, or without a scope in the whole cluster. */
function grant(name: string, rules: V1PolicyRule[], home: string, scope?: string): Manifest[] {
  const kind = scope ? "Role" : "ClusterRole";
  const place = scope ? { namespace: scope } : {};
  return [
    { apiVersion: `${RBAC}/v1`, kind, metadata: { name: `${name}-role`, ...place }, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: `${kind}Binding`,
      metadata: { name: `${name}-rolebinding`, ...place },
      roleRef: { apiGroup: RBAC, kind, name: `${name}-role` },
      subjects: [{ kind: "ServiceAccount", name: MANAGER, namespace: home }],
    },
  ];
}

function metricsRoles(home: string): Manifest[] {
  return [
    ...grant("func-operator-metrics-auth", metricsAuthRules, home),
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRole",
      metadata: { name: "func-operator-metrics-reader" },
      rules: [{ nonResourceURLs: ["/metrics"], verbs: ["get"] }],
    },
  ];
}
