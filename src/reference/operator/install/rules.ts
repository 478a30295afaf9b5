import type { V1PolicyRule } from "@kubernetes/client-node";
import { CONFIG_MAP, DEPLOY_BINDING, DEPLOY_ROLE, LEASE } from "../names.ts";

function rule(group: string, resources: string, verbs: string, resourceNames?: string[]): V1PolicyRule {
  return {
    apiGroups: [group],
    resources: resources.split(" "),
    verbs: verbs.split(" "),
    ...(resourceNames && { resourceNames }),
  };
}

const RBAC = "rbac.authorization.k8s.io";

/** What the operator and func-ref need in each watched namespace. */
export const managerRules = [
  rule("functions.dev", "functions", "get list watch patch"),
  rule("functions.dev", "functions/status", "update"),
  rule("", "namespaces configmaps serviceaccounts persistentvolumeclaims pods/log", "get"),
  rule("", "pods", "list"),
  rule("", "events", "create"),
  rule("", "secrets", "get list watch create update patch delete"),
  rule("serving.knative.dev", "services", "get list watch create update patch delete"),
  rule("serving.knative.dev", "revisions", "get"),
  rule("apps", "deployments", "get list watch create update patch delete"),
  rule("", "services", "get create update"),
  rule("http.keda.sh", "httpscaledobjects", "get list watch create update"),
  rule("eventing.knative.dev", "triggers", "list create delete"),
  rule("tekton.dev", "pipelineruns", "get list watch create patch delete"),
  rule("tekton.dev", "taskruns", "get list"),
];

/** What it needs in its own namespace, watched or not. */
export const systemRules = [
  rule("", "configmaps", "get list watch", [CONFIG_MAP]),
  rule("", "secrets", "get list watch"),
  rule("coordination.k8s.io", "leases", "create"),
  rule("coordination.k8s.io", "leases", "get update", [LEASE]),
];

/** The last step of upstream's pipeline deploys the function, as the namespace's `default` ServiceAccount. */
export const deployStepRules = [
  rule("serving.knative.dev", "services", "get list watch create update"),
  rule("serving.knative.dev", "routes revisions", "get list"),
  rule("eventing.knative.dev", "triggers", "get list create update delete"),
  rule("apps", "deployments", "get list watch create update"),
  rule("apps", "replicasets", "get list"),
  rule("", "services", "get list create update"),
  rule("", "pods", "get list watch"),
  rule("", "secrets configmaps persistentvolumeclaims serviceaccounts pods/log", "get"),
  rule("http.keda.sh", "httpscaledobjects", "get list watch create update"),
];

/** What upstream's `func` needs on top of `managerRules`. Kubernetes lets nobody grant a right that they lack. */
export const upstreamCliRules = [
  ...deployStepRules,
  rule(RBAC, "roles rolebindings", "create"),
  rule(RBAC, "roles rolebindings", "get update", [DEPLOY_ROLE, DEPLOY_BINDING]),
  rule("", "pods", "create delete"),
  rule("", "pods/attach", "get create"),
  rule("", "persistentvolumeclaims", "create delete deletecollection"),
  rule("", "secrets", "deletecollection"),
  rule("", "services", "delete"),
  rule("tekton.dev", "pipelines", "get create update deletecollection"),
  rule("tekton.dev", "pipelineruns", "deletecollection"),
  rule("tekton.dev", "taskruns", "watch"),
  rule("pipelinesascode.tekton.dev", "repositories", "deletecollection"),
];

export const metricsAuthRules = [
  rule("authentication.k8s.io", "tokenreviews", "create"),
  rule("authorization.k8s.io", "subjectaccessreviews", "create"),
];
