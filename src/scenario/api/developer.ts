import type { V1PolicyRule } from "@kubernetes/client-node";
import { PIPELINE_ACCOUNT, pipelineRules } from "../../contract/pipeline-rights.ts";
import { roleBindings, roles, serviceAccounts } from "../../kube/core.ts";
import { type Access, serviceAccountAccess } from "../../kube/kubeconfig.ts";
import type { ObjectRef } from "../../kube/objects.ts";
import { awaitRight } from "../../subjects/rights.ts";
import type { Session } from "../engine/session.ts";

/** The ServiceAccount that the CLI runs as. */
export const DEVELOPER = "developer";

const READ = ["get", "list", "watch"];
const EDIT = [...READ, "create", "update", "patch", "delete", "deletecollection"];

/** What someone who may edit a namespace can do, and nothing cluster-wide. */
const RULES: V1PolicyRule[] = [
  { apiGroups: ["serving.knative.dev"], resources: ["services", "routes", "revisions", "configurations"], verbs: EDIT },
  { apiGroups: ["eventing.knative.dev"], resources: ["triggers"], verbs: EDIT },
  { apiGroups: ["tekton.dev"], resources: ["pipelines", "pipelineruns", "tasks", "taskruns"], verbs: EDIT },
  { apiGroups: ["functions.dev"], resources: ["functions"], verbs: EDIT },
  { apiGroups: ["apps"], resources: ["deployments"], verbs: EDIT },
  { apiGroups: ["http.keda.sh"], resources: ["httpscaledobjects"], verbs: EDIT },
  { apiGroups: ["apps"], resources: ["replicasets"], verbs: READ },
  {
    apiGroups: [""],
    resources: [
      "secrets",
      "configmaps",
      "serviceaccounts",
      "services",
      "persistentvolumeclaims",
      "pods",
      "pods/attach",
      "pods/exec",
    ],
    verbs: EDIT,
  },
  { apiGroups: [""], resources: ["pods/log", "events"], verbs: READ },
];

export async function createDeveloper(session: Session, rules = RULES): Promise<Access> {
  const metadata = { namespace: session.namespace, name: DEVELOPER };
  await session.kube.create(serviceAccounts, { metadata });
  const [access] = await Promise.all([
    serviceAccountAccess(session.kube, metadata),
    grant(session, metadata, rules, session.namespace),
  ]);
  return access;
}

export function grantDeveloper(session: Session, namespace: string): Promise<void> {
  return grant(session, { namespace: session.namespace, name: DEVELOPER }, RULES, namespace);
}

/** Does what upstream has a user do before their first remote build in a namespace. */
export function grantPipeline(session: Session, namespace: string, rules = pipelineRules): Promise<void> {
  return grant(session, { namespace, name: PIPELINE_ACCOUNT }, rules, namespace);
}

async function grant(
  { kube, signal }: Session,
  account: ObjectRef,
  rules: V1PolicyRule[],
  namespace: string,
): Promise<void> {
  const metadata = { namespace, name: `rights-of-${account.name}` };
  await kube.create(roles, { metadata, rules });
  await kube.create(roleBindings, {
    metadata,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: metadata.name },
    subjects: [{ kind: "ServiceAccount", ...account }],
  });
  await awaitRight(kube, account, rules, namespace, signal);
}
