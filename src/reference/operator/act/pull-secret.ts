// The control loop of the one Secret that the operator derives: a copy of registry credentials that pods can pull with.
import { isDeepStrictEqual } from "node:util";
import { ANONYMOUS, dockerConfigFor } from "../../../credentials/credentials.ts";
import { BUILD_KEY, DOCKER_CONFIG_KEY, DOCKER_CONFIG_TYPE } from "../../../credentials/secret.ts";
import { type Secret, secrets } from "../../../kube/core.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { type Placed, resourceOf } from "../../api/deployers.ts";
import { buildSecretName } from "../../builder/request.ts";
import type { Pass } from "../context.ts";
import { MANAGED_BY, NAME_LABEL, OPERATOR } from "../names.ts";
import type { Observed, RegistryAccess } from "../observe/observed.ts";
import { derivedSecretName } from "../observe/registry.ts";
import { SECRET_NOT_FOUND } from "../observe/secret.ts";
import { Problem, unlessProblem } from "../problem.ts";
import { ownerReference } from "./ownership.ts";

/** On a Service whose reference was cleared, so that it gets one again when there are credentials again. */
const CLEARED = "functions.dev/pull-secret-cleared";

/**
 * The copy exists before anything refers to it, and is deleted only once nothing does. Resolves with whether the Service
 * was changed.
 */
export async function syncPullSecret(pass: Pass, observed: Observed): Promise<boolean> {
  const { fn, registry, workload, target } = observed;
  // A Secret that is broken for now is not gone, and its last good copy keeps pods starting.
  if (registry instanceof Problem && registry.reason !== SECRET_NOT_FOUND) return false;
  if (workload instanceof Problem || typeof target !== "string") return false;
  const access = unlessProblem(registry);
  const name = derivedSecretName(fn);

  if (access?.pullSecret?.derived) await ensureCopy(pass, observed, access);
  const copy = access?.pullSecret?.derived
    ? undefined
    : await pass.follow(secrets, { namespace: pass.namespace, name });
  if (copy && !isOurs(copy)) return false;
  const changed = workload?.service ? await updateReference(pass, observed, workload.service, name) : false;
  // A build under way may yet write its login. The copy goes last, so a pass that is cut short is made up for.
  if (copy && observed.build?.kind !== "running") {
    if (observed.source) await clearBuildLogin(pass, observed.source.name);
    await pass.kube.delete(secrets, copy.metadata, { preconditions: { uid: copy.metadata.uid } });
  }
  return changed;
}

/** func-ref leaves the last build's login in a Secret. The key stays, since a pod that lacks it would wait and not fail. */
async function clearBuildLogin({ kube, namespace }: Pass, workload: string): Promise<void> {
  const found = await kube.find(secrets, { namespace, name: buildSecretName(workload) });
  if (found?.metadata.labels?.[NAME_LABEL] !== workload || !found.data?.[BUILD_KEY]) return;
  const empty = Buffer.from(dockerConfigFor("", ANONYMOUS)).toString("base64");
  await kube.replace(secrets, { ...found, data: { ...found.data, [BUILD_KEY]: empty } });
}

async function ensureCopy(pass: Pass, observed: Observed, access: RegistryAccess): Promise<void> {
  const { kube, namespace } = pass;
  const { fn, workload } = observed;
  const name = derivedSecretName(fn);
  const service = unlessProblem(workload)?.service;
  // The workload may outlive the Function, and still has to pull.
  const ownerReferences = [fn, ...(service ? [service] : [])].map(ownerReference);
  const data = { [DOCKER_CONFIG_KEY]: Buffer.from(access.document).toString("base64") };

  let found = await pass.follow(secrets, { namespace, name });
  if (!found) {
    const metadata = { namespace, name, labels: { [MANAGED_BY]: OPERATOR }, ownerReferences };
    found = await kube.create(secrets, { metadata, type: DOCKER_CONFIG_TYPE, data }).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      return kube.get(secrets, { namespace, name });
    });
  }
  if (!isOurs(found)) {
    throw new Problem("PullSecretConflict", `Secret ${name} is not the operator's, so no pull Secret can be derived`);
  }
  if (isDeepStrictEqual([found.data, found.metadata.ownerReferences], [data, ownerReferences])) return;
  await kube.replace(secrets, { ...found, data, metadata: { ...found.metadata, ownerReferences } });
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
