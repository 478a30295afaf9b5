import { readSecret } from "../../../credentials/reader.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { deployments, secrets, serviceAccounts } from "../../../kube/core.ts";
import type { RevisionSpec } from "../../../kube/knative.ts";
import { conditionOf } from "../../../kube/objects.ts";
import { readImage } from "../../../oci/images.ts";
import { parseImageReference, type Repository } from "../../../oci/reference.ts";
import { messageOf } from "../../../util/errors.ts";
import { goBoolean } from "../../../util/go-formats.ts";
import { isDeployment, type Placed, rolloutOf } from "../../api/deployers.ts";
import { clientFor } from "../../image/login.ts";
import type { Context } from "../context.ts";
import { type FunctionRef, INSECURE_ANNOTATION } from "../names.ts";
import { connectionTo } from "../registry/connection.ts";
import { type Candidate, NO_LOGIN, savedLogins, withFirstAccepted } from "../registry/logins.ts";
import { findPlaced } from "./placed.ts";
import { unlessUnavailable } from "./tolerate.ts";

export interface Inspected {
  image: string;
  labels: Record<string, string>;
  ready: string;
  error?: string;
}

interface Running {
  image: string;
  spec: RevisionSpec;
}

export async function deployedService(kube: KubeClient, ref: FunctionRef): Promise<Placed> {
  const service = await findPlaced(kube, ref);
  // Operators tell this from other failures by its words.
  if (!service) throw new Error(`no describe function for ${ref.name} in namespace ${ref.namespace} found`);
  return service;
}

/** Ready counts only for the current generation: after an update, the old True lingers for a moment. */
export function readiness(service: Placed): "True" | "False" | "Unknown" {
  if (isDeployment(service)) return rolloutOf(service).ready;
  const current = service.status?.observedGeneration === service.metadata.generation;
  return (current && conditionOf(service, "Ready")?.status) || "Unknown";
}

/**
 * The revision that answers requests. After a failed update that is still the old one. It is read from its Deployment,
 * because upstream's operators may not read Revisions.
 */
async function runningRevision(kube: KubeClient, service: Placed): Promise<Running> {
  const status = isDeployment(service) ? undefined : service.status;
  const name = status?.latestReadyRevisionName || status?.latestCreatedRevisionName;
  const { namespace } = service.metadata;
  const labelSelector = `serving.knative.dev/revision=${name}`;
  const found = name ? await unlessUnavailable(kube.list(deployments, { namespace, labelSelector })) : undefined;
  const spec = found?.[0]?.spec.template.spec ?? service.spec.template.spec;
  return { spec, image: spec.containers.find((container) => container.name !== "queue-proxy")?.image ?? "" };
}

/** What upstream's func sees: the newest revision, serving or not, and only an image that anybody may read. */
export async function inspectAsUpstream(kube: KubeClient, service: Placed, context: Context): Promise<Inspected> {
  const { name, namespace } = service.metadata;
  const [deployment] = isDeployment(service)
    ? [service]
    : await kube.list(deployments, {
        namespace,
        labelSelector: `serving.knative.dev/revision=${service.status?.latestCreatedRevisionName ?? ""}`,
      });
  if (!deployment) throw new Error(`no deployments found for service ${name}`);
  const image = deployment.spec.template.spec.containers.find(({ name }) => name === "user-container")?.image ?? "";
  const labels = await labelsOf(image, NO_LOGIN, false, context).catch(() => ({}));
  return {
    image,
    labels,
    ready: conditionOf(service, isDeployment(service) ? "Available" : "Ready")?.status ?? "Unknown",
  };
}

/** The revision that serves, with the reason if its image cannot be read. */
export async function inspect(kube: KubeClient, service: Placed, context: Context): Promise<Inspected> {
  const running = await runningRevision(kube, service);
  const read = await imageLabels(kube, service, running, context).then(
    (labels) => ({ labels }),
    (cause) => ({ labels: {}, error: `cannot read the image: ${messageOf(cause)}` }),
  );
  return { image: running.image, ready: readiness(service), ...read };
}

/** Reads the image's labels with what the cluster pulls it with, then anonymously, then with the user's own logins. */
async function imageLabels(
  kube: KubeClient,
  service: Placed,
  { image, spec }: Running,
  context: Context,
): Promise<Record<string, string>> {
  const reference = parseImageReference(image);
  const insecure =
    service.metadata.annotations?.[INSECURE_ANNOTATION] === reference.host ||
    goBoolean(context.env.FUNC_REGISTRY_INSECURE ?? "") === true;
  async function* candidates(): AsyncGenerator<Candidate> {
    const { namespace } = service.metadata;
    yield* pullLogins(kube, namespace, spec.imagePullSecrets, reference);
    yield NO_LOGIN;
    const account = await unlessUnavailable(
      kube.get(serviceAccounts, { namespace, name: spec.serviceAccountName || "default" }),
    );
    yield* pullLogins(kube, namespace, account?.imagePullSecrets, reference);
    yield* savedLogins(reference, context);
  }
  return withFirstAccepted(candidates(), (candidate) => labelsOf(image, candidate, insecure, context));
}

async function labelsOf(
  image: string,
  { login }: Candidate,
  insecure: boolean,
  context: Context,
): Promise<Record<string, string>> {
  const reference = parseImageReference(image);
  using client = clientFor(reference, login, connectionTo(reference.host, insecure, context));
  return (await readImage(client, reference)).config.config?.Labels ?? {};
}

async function* pullLogins(
  kube: KubeClient,
  namespace: string | undefined,
  pullSecrets: { name?: string }[] | undefined,
  image: Repository,
): AsyncGenerator<Candidate> {
  for (const { name } of pullSecrets ?? []) {
    const secret = name ? await unlessUnavailable(kube.get(secrets, { namespace, name })) : undefined;
    const reading = secret && readSecret(secret, image);
    if (reading?.ok && reading.credentials.kind !== "anonymous")
      yield { login: reading.credentials, source: `Secret ${name}` };
  }
}
