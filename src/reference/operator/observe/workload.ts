import { type Deployment, deployments } from "../../../kube/core.ts";
import { type KnativeService, knativeServices, revisions } from "../../../kube/knative.ts";
import { conditionOf } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { messageOf } from "../../../util/errors.ts";
import { DEPLOYERS, imageOf, isDeployment, isPlain, rolloutOf, urlOf } from "../../api/deployers.ts";
import type { Pass } from "../context.ts";
import { Problem } from "../problem.ts";
import type { Source, Workload } from "./observed.ts";

/** What is deployed under the function's name. A Knative Service or a Deployment is read directly, which needs no process. */
export async function readWorkload(pass: Pass, { name, deployer }: Source): Promise<Workload | undefined> {
  try {
    const service = await pass.follow(knativeServices, { namespace: pass.namespace, name });
    if (service) return await fromService(pass, service);
    // Whatever func.yaml says, since --deployer need not have been committed.
    const plain = await pass.follow(deployments, { namespace: pass.namespace, name });
    if (plain && isPlain(plain)) return fromDeployment(plain);
  } catch (error) {
    throw hasStatus(error, 403) ? unreadable(error) : error;
  }
  if (DEPLOYERS.includes(deployer)) return undefined;

  const described = await pass.cli.describe(pass.namespace, name, pass.signal).catch((error: unknown) => {
    pass.signal.throwIfAborted();
    throw unreadable(error);
  });
  if (!described) return undefined;
  const { image, routes, ready } = described;
  return { image, url: routes?.[0], ready: readiness(ready), message: undefined, service: undefined };
}

async function fromService(pass: Pass, service: KnativeService): Promise<Workload | undefined> {
  const { metadata, status } = service;
  if (metadata.deletionTimestamp) return undefined;
  // After an update, Knative's status goes on describing the generation before.
  const current = status?.observedGeneration === metadata.generation;
  const condition = current ? conditionOf(service, "Ready") : undefined;
  const ready = readiness(condition?.status);
  const cause = conditionOf(service, "ConfigurationsReady")?.message ?? condition?.message;

  let image = imageOf(service);
  if (!image.includes("@") && current && status?.latestCreatedRevisionName) {
    // The tag may have moved since Knative resolved it.
    const name = status.latestCreatedRevisionName;
    const revision = await pass.kube.find(revisions, { namespace: pass.namespace, name });
    image = revision?.status?.containerStatuses?.[0]?.imageDigest || image;
  }
  return { image, url: status?.url, ready, message: current ? cause : undefined, service };
}

/** The images of other Revisions to which the Service's owner has tied some of its traffic, by those Revisions. */
export async function pinnedImages(
  { kube, namespace }: Pass,
  { service, image }: Workload,
): Promise<Map<string, string>> {
  const pinned = new Map<string, string>();
  for (const { revisionName: name, percent } of (service && !isDeployment(service) && service.spec.traffic) || []) {
    const revision = name && percent ? await kube.find(revisions, { namespace, name }) : undefined;
    const other = revision?.status?.containerStatuses?.[0]?.imageDigest || revision?.spec.containers[0]?.image;
    if (name && other && other !== image) pinned.set(name, other);
  }
  return pinned;
}

function fromDeployment(deployment: Deployment): Workload | undefined {
  if (deployment.metadata.deletionTimestamp) return undefined;
  const { ready, message } = rolloutOf(deployment);
  const image = imageOf(deployment);
  return { image, url: urlOf(deployment), ready: readiness(ready), message, service: deployment };
}

function readiness(text = ""): Workload["ready"] {
  const lower = text.toLowerCase();
  return lower === "true" || lower === "false" ? lower : "unknown";
}

function unreadable(error: unknown): Problem {
  return new Problem("DeployFailed", `Failed to check deployment status: ${messageOf(error)}`, { retry: true });
}
