// The last step of upstream's pipeline deploys the function, as the namespace's `default` ServiceAccount.
import type { V1PolicyRule } from "@kubernetes/client-node";

export const PIPELINE_ACCOUNT = "default";

/** What func's guide to on-cluster builds has a user grant that account, for all deployers, within one namespace. */
export const guideRules: V1PolicyRule[] = [
  { apiGroups: ["serving.knative.dev", "eventing.knative.dev"], resources: ["*"], verbs: ["*"] },
  ...Object.entries({
    apps: ["deployments", "replicasets"],
    "": ["pods", "services"],
    "http.keda.sh": ["httpscaledobjects"],
  }).map(([group, resources]) => ({
    apiGroups: [group],
    resources,
    verbs: ["get", "list", "create", "update", "delete"],
  })),
];

/** What that account needs. The guide leaves out that the deployer first reads whatever func.yaml refers to. */
export const pipelineRules: V1PolicyRule[] = [
  ...guideRules,
  {
    apiGroups: [""],
    resources: ["serviceaccounts", "secrets", "configmaps", "persistentvolumeclaims"],
    verbs: ["get"],
  },
];

interface Request {
  /** The namespace, or "" for the whole cluster. */
  scope: string;
  user?: string;
  verb: string;
  resource: string;
  name?: string | undefined;
}

/**
 * Requests that func makes on the chance that they are allowed, and whose refusal changes nothing: whether Dapr is
 * installed, the new Pods' logs, whether any Pod fails to pull, whether the `default` account has a pull Secret, and
 * where KEDA's interceptor is.
 */
export function isHarmlessProbe({ scope, user = "", verb, resource, name }: Request): boolean {
  // Outside a pipeline, func reads a Pod's log to say why a build failed, and a refusal loses that.
  if (verb === "get" && resource === "pods/log") return user.endsWith(`:${PIPELINE_ACCOUNT}`);
  // It looks for those Pods where the function last was: everywhere at first, and in the old namespace during a move.
  const isElsewhere = user.endsWith(`:${PIPELINE_ACCOUNT}`) && !user.endsWith(`:${scope}:${PIPELINE_ACCOUNT}`);
  if ((scope === "" || isElsewhere) && verb === "list" && resource === "pods") return true;
  const probes = [
    "get namespaces dapr-system",
    "watch pods",
    "get services keda-add-ons-http-interceptor-proxy",
    `get serviceaccounts ${PIPELINE_ACCOUNT}`,
  ];
  return probes.includes(`${verb} ${resource}`) || probes.includes(`${verb} ${resource} ${name}`);
}
