// The control loop of the one Secret that the operator derives: a copy of registry credentials that pods can pull with.
import { isDeepStrictEqual } from "node:util";
import { ANONYMOUS, dockerConfigFor } from "../../../credentials/credentials.ts";
import { readSecret } from "../../../credentials/reader.ts";
import { BUILD_KEY, DOCKER_CONFIG_KEY, DOCKER_CONFIG_TYPE } from "../../../credentials/secret.ts";
import { type Secret, secrets } from "../../../kube/core.ts";
import { keyOf, refOf } from "../../../kube/objects.ts";
import { pipelineRuns } from "../../../kube/tekton.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { parseImageReference } from "../../../oci/reference.ts";
import { type Placed, resourceOf } from "../../api/deployers.ts";
import { buildSecretName } from "../../builder/request.ts";
import { RUN_ANNOTATION, spent } from "../../builder/spent-secret.ts";
import type { Pass } from "../context.ts";
import { MANAGED_BY, NAME_LABEL, OPERATOR } from "../names.ts";
import { readConfig } from "../observe/config.ts";
import type { Observed, RegistryAccess } from "../observe/observed.ts";
import { derivedSecretName } from "../observe/registry.ts";
import { Problem, unlessProblem } from "../problem.ts";
import { ownerReference } from "./ownership.ts";

/** On a Service whose reference was cleared, so that it gets one again when there are credentials again. */
const CLEARED = "functions.dev/pull-secret-cleared";
/** On a copy: the Secret that it was made from, and the image that it is for. */
const SOURCE = "functions.dev/derived-from";
const IMAGE = "functions.dev/derived-for";

/**
 * The copy exists before anything refers to it, and is deleted only once nothing does. Resolves with whether the Service
 * was changed.
 */
export async function syncPullSecret(pass: Pass, observed: Observed): Promise<boolean> {
  const { fn, registry, workload, target } = observed;
  await emptyBuildSecret(pass, observed);
  // A Secret that may not be read is not gone, and its last good copy keeps pods starting.
  if (registry instanceof Problem && registry.retry) return false;
  if (workload instanceof Problem || typeof target !== "string") return false;
  const access = unlessProblem(registry);
  const name = derivedSecretName(fn);

  if (access?.pullSecret?.derived) await ensureCopy(pass, observed, access);
  const copy = access?.pullSecret?.derived
    ? undefined
    : await pass.follow(secrets, { namespace: pass.namespace, name });
  if (copy && !isOurs(copy)) return false;
  const changed = workload?.service ? await updateReference(pass, observed, workload.service, name) : false;
  // A build under way may yet refer to it.
  if (copy && observed.build?.kind !== "running") {
    await pass.kube.delete(secrets, copy.metadata, { preconditions: { uid: copy.metadata.uid } });
  }
  return changed;
}

/** func-ref empties its build's Secret afterwards, unless it is killed first. */
async function emptyBuildSecret({ kube, namespace }: Pass, { fn, source, build }: Observed): Promise<void> {
  if (!source || !fn.status?.build || build?.kind === "running") return;
  const found = await kube.find(secrets, { namespace, name: buildSecretName(source.name) });
  if (found?.metadata.labels?.[NAME_LABEL] !== source.name || !found.data?.[BUILD_KEY]) return;
  const name = found.metadata.annotations?.[RUN_ANNOTATION];
  // A run that is not there may be about to start.
  const ended = name ? (await kube.find(pipelineRuns, { namespace, name }))?.status?.completionTime : true;
  const emptied = spent(found);
  if (ended && !isDeepStrictEqual(emptied.data, found.data)) await kube.replace(secrets, emptied);
}

/** A copy outlives its Function for the workload's sake. It still follows its source, and is emptied when that goes. */
export async function followOrphan(pass: Pass, name: string): Promise<void> {
  const copyName = derivedSecretName({ metadata: { name } });
  if (pass.neighbours().some((other) => derivedSecretName(other) === copyName)) return;
  const copy = await pass.follow(secrets, { namespace: pass.namespace, name: copyName });
  const { [SOURCE]: from, [IMAGE]: image } = copy?.metadata.annotations ?? {};
  if (!copy || !isOurs(copy) || !from || !image) return;
  const ref = refOf(from);
  // Whoever may edit the copy must not get at other Secrets through it.
  const isGlobal =
    ref.namespace === pass.systemNamespace &&
    ref.name === unlessProblem(await readConfig(pass))?.registrySecret?.trim();
  const source = isGlobal || ref.namespace === pass.namespace ? await pass.follow(secrets, ref) : undefined;
  const reading = source && readSecret(source, parseImageReference(image));
  const data = dataOf(reading?.ok ? reading.document : dockerConfigFor("", ANONYMOUS));
  if (!isDeepStrictEqual(copy.data, data)) await pass.kube.replace(secrets, { ...copy, data });
}

function dataOf(document: string): Record<string, string> {
  return { [DOCKER_CONFIG_KEY]: Buffer.from(document).toString("base64") };
}

async function ensureCopy(pass: Pass, observed: Observed, access: RegistryAccess): Promise<void> {
  const { kube, namespace } = pass;
  const { fn, workload } = observed;
  const name = derivedSecretName(fn);
  const service = unlessProblem(workload)?.service;
  // The workload may outlive the Function, and still has to pull.
  const ownerReferences = [fn, ...(service ? [service] : [])].map(ownerReference);
  const data = dataOf(access.document);
  const annotations = { [SOURCE]: keyOf(access.secret?.metadata ?? { name: "" }), [IMAGE]: String(observed.target) };

  let found = await pass.follow(secrets, { namespace, name });
  if (!found) {
    const metadata = { namespace, name, labels: { [MANAGED_BY]: OPERATOR }, annotations, ownerReferences };
    found = await kube.create(secrets, { metadata, type: DOCKER_CONFIG_TYPE, data }).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      return kube.get(secrets, { namespace, name });
    });
  }
  if (!isOurs(found)) {
    throw new Problem("PullSecretConflict", `Secret ${name} is not the operator's, so no pull Secret can be derived`);
  }
  const metadata = {
    ...found.metadata,
    ownerReferences,
    annotations: { ...found.metadata.annotations, ...annotations },
  };
  if (isDeepStrictEqual([found.data, found.metadata], [data, metadata])) return;
  await kube.replace(secrets, { ...found, data, metadata });
}

/** Each change makes a new Revision, so a Service that works is left as it is. */
async function updateReference(pass: Pass, observed: Observed, service: Placed, copy: string): Promise<boolean> {
  const wanted = unlessProblem(observed.registry)?.pullSecret?.name;
  const present = (service.spec.template.spec.imagePullSecrets ?? []).flatMap(({ name }) => name ?? []);
  const stale = present.includes(copy) && wanted !== copy;
  const broken = unlessProblem(observed.workload)?.ready === "false" && !observed.build;
  // A func that cannot name a pull Secret creates the Service without one.
  const built = service.spec.template.spec.containers[0]?.image?.startsWith(`${observed.fn.status?.build?.target}@`);
  const leftToUs = built && pass.cli.lacks("--image-pull-secret");
  const lacking =
    wanted && !present.includes(wanted) && (broken || leftToUs || service.metadata.annotations?.[CLEARED]);
  if (!stale && !lacking) return false;

  const names = new Set([...present.filter((name) => name !== copy), ...(wanted ? [wanted] : [])]);
  const imagePullSecrets = names.size > 0 ? [...names].map((name) => ({ name })) : null;
  await pass.kube.patch(resourceOf(service), service.metadata, {
    metadata: { resourceVersion: service.metadata.resourceVersion, annotations: { [CLEARED]: wanted ? null : "true" } },
    spec: { template: { spec: { imagePullSecrets } } },
  });
  pass.log.info(wanted ? `the Service now pulls with Secret ${wanted}` : `cleared the reference to Secret ${copy}`);
  return true;
}

/** A func that cannot name a pull Secret keeps those of the Service. This one goes first, as Knative tries only one. */
export async function referBeforeBuild(
  { kube, cli }: Pass,
  { workload }: Observed,
  { pullSecret }: RegistryAccess,
): Promise<void> {
  const service = unlessProblem(workload)?.service;
  const present = service?.spec.template.spec.imagePullSecrets ?? [];
  if (!service || !pullSecret || !cli.lacks("--image-pull-secret") || present[0]?.name === pullSecret.name) return;
  const imagePullSecrets = [{ name: pullSecret.name }, ...present.filter(({ name }) => name !== pullSecret.name)];
  await kube.patch(resourceOf(service), service.metadata, {
    metadata: { resourceVersion: service.metadata.resourceVersion },
    spec: { template: { spec: { imagePullSecrets } } },
  });
}

function isOurs({ metadata, type }: Secret): boolean {
  return metadata.labels?.[MANAGED_BY] === OPERATOR && type === DOCKER_CONFIG_TYPE;
}
