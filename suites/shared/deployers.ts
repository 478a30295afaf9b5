// The ways in which a function can run: as a Knative Service, or as a Deployment with or without KEDA.
import {
  deployments,
  type Feature,
  type Fixtures,
  httpScaledObjects,
  kedaDeployer,
  knativeServices,
  type PlainDeployer,
  rawDeployer,
} from "func-conformance";

export const plainDeployers = [rawDeployer, kedaDeployer];

/** What a scenario needs in which that subject uses that deployer. */
export function needsOf(subject: "cli" | "operator", { name }: PlainDeployer): Feature[] {
  return [`${subject}:${name}`, "env:deployments", ...(name === "keda" ? (["env:keda"] as const) : [])];
}

/** The deployers of which the cluster holds something under a function's name. There should never be two. */
export async function deployersOf({ cluster, environment }: Fixtures, name = "hello"): Promise<string[]> {
  const [service, deployment, scaled] = await Promise.all([
    cluster.find(knativeServices, name),
    cluster.find(deployments, name),
    environment.has("env:keda") ? cluster.find(httpScaledObjects, name) : undefined,
  ]);
  const marked = deployment && (deployment.metadata.annotations?.["function.knative.dev/deployer"] ?? "unmarked");
  return [...new Set([service && "knative", marked, scaled && "keda"])].filter((deployer) => deployer !== undefined);
}
