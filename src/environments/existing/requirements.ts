import type { KubeClient } from "../../kube/client.ts";
import { triggers } from "../../kube/eventing.ts";
import { httpScaledObjects } from "../../kube/keda.ts";
import type { Resource } from "../../kube/objects.ts";

const APIS = {
  "tekton.dev/v1": "Tekton Pipelines",
  "serving.knative.dev/v1": "Knative Serving",
};

type Rights = [group: string, resources: string[], verbs: string[]][];

const READ = ["get", "list", "watch"];
const WRITE = [...READ, "create", "patch", "delete"];

/** Resources as RBAC names them. A run's namespaces do not exist yet, so every right is asked for in all of them. */
const RIGHTS: Rights = [
  ["", ["namespaces", "secrets", "serviceaccounts", "configmaps", "pods"], WRITE],
  ["", ["nodes", "events"], READ],
  ["", ["pods/log"], ["get"]],
  ["", ["serviceaccounts/token"], ["create"]],
  ["apps", ["deployments"], READ],
  ["apiextensions.k8s.io", ["customresourcedefinitions"], READ],
  ["rbac.authorization.k8s.io", ["roles", "rolebindings"], WRITE],
  ["rbac.authorization.k8s.io", ["roles", "clusterroles"], ["bind", "escalate"]],
  ["authorization.k8s.io", ["subjectaccessreviews"], ["create"]],
  ["tekton.dev", ["pipelines", "pipelineruns", "taskruns"], WRITE],
  ["serving.knative.dev", ["services"], WRITE],
  ["serving.knative.dev", ["revisions", "routes", "configurations"], READ],
  ["functions.dev", ["functions"], WRITE],
];

/** Not needed where the cluster's own operator is tested. */
const INSTALLER_RIGHTS: Rights = [
  ["apps", ["deployments"], ["create", "patch", "delete"]],
  ["apiextensions.k8s.io", ["customresourcedefinitions"], ["create", "patch", "delete"]],
  ["rbac.authorization.k8s.io", ["clusterroles", "clusterrolebindings"], WRITE],
];

/** Only the scenarios of the raw and keda deployers need these. */
const DEPLOYMENT_RIGHTS: Rights = [
  ["apps", ["deployments"], WRITE],
  ["apps", ["replicasets"], READ],
  ["", ["services"], WRITE],
  ["discovery.k8s.io", ["endpointslices"], READ],
];
const KEDA_RIGHTS: Rights = [["http.keda.sh", ["httpscaledobjects"], WRITE]];
const EVENTING_RIGHTS: Rights = [["eventing.knative.dev", ["brokers", "triggers"], WRITE]];

/** Why the scenarios of each of those deployers, and those of events, cannot run, or "" if they can. */
export async function optionalObstacles(kube: KubeClient, signal: AbortSignal): Promise<Obstacles> {
  const served = await servedApis(kube, signal);
  const raw = await missingRights(kube, DEPLOYMENT_RIGHTS, signal);
  const ofAddOn = async ({ apiVersion }: Resource, rights: Rights, others: string[] = []): Promise<string> =>
    served.includes(apiVersion)
      ? [...others, ...(await missingRights(kube, rights, signal))].join("; ")
      : `${apiVersion} is not installed`;
  return {
    raw: raw.join("; "),
    keda: await ofAddOn(httpScaledObjects, KEDA_RIGHTS, raw),
    eventing: await ofAddOn(triggers, EVENTING_RIGHTS),
  };
}

export type Obstacles = Record<"raw" | "keda" | "eventing", string>;

/** Throws one error with all that the cluster or the user's rights lack. Changes nothing. */
export async function checkRequirements(kube: KubeClient, context: string, signal: AbortSignal): Promise<void> {
  const served = await servedApis(kube, signal);
  // A run never installs an operator over one that is there.
  const hasOperator = served.some((api) => api.startsWith("functions.dev/"));
  const problems = [
    ...Object.entries(APIS).flatMap(([api, product]) =>
      served.includes(api) ? [] : [`${product} (${api}) is not installed`],
    ),
    ...(await missingRights(kube, hasOperator ? RIGHTS : [...RIGHTS, ...INSTALLER_RIGHTS], signal)),
  ];
  if (problems.length > 0) throw new Error(`context ${context} cannot run the scenarios:\n  ${problems.join("\n  ")}`);
}

async function servedApis(kube: KubeClient, signal: AbortSignal): Promise<string[]> {
  const { groups } = await kube.request<{ groups: { versions: { groupVersion: string }[] }[] }>({
    path: "/apis",
    signal,
  });
  return groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion));
}

async function missingRights(kube: KubeClient, rights: Rights, signal: AbortSignal): Promise<string[]> {
  const may = async (group: string, name: string, verb: string): Promise<boolean> => {
    const [resource, subresource] = name.split("/");
    const { status } = await kube.request<{ status: { allowed: boolean } }>({
      method: "POST",
      path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
      body: { spec: { resourceAttributes: { group, resource, subresource, verb } } },
      signal,
    });
    return status.allowed;
  };
  if (await may("*", "*", "*")) return [];

  const problems: string[] = [];
  for (const [group, names, verbs] of rights) {
    for (const name of names) {
      const allowed = await Promise.all(verbs.map((verb) => may(group, name, verb)));
      const denied = verbs.filter((_verb, index) => !allowed[index]);
      if (denied.length > 0) problems.push(`you may not ${denied.join(", ")} ${group ? `${name}.${group}` : name}`);
    }
  }
  return problems;
}
