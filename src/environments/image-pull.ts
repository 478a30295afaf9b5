import type { V1Container } from "@kubernetes/client-node";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { KubeClient } from "../kube/client.ts";
import { type ContainerStatus, type Deployment, deployments, type Pod, pods } from "../kube/core.ts";
import { Informer } from "../kube/informer.ts";
import { keyOf, type ObjectRef } from "../kube/objects.ts";
import { messageOf } from "../util/errors.ts";
import { soundsPassing } from "./registry-retry.ts";

/** A pod cannot get its image. */
export class ImagePullError extends Error {
  override name = "ImagePullError";
  /** What to change: the image's tag, the container's pull policy, the missing load, or the registry's credentials. */
  readonly blame: "tag" | "pull-policy" | "load" | "credentials";

  constructor(blame: ImagePullError["blame"], message: string) {
    super(message);
    this.blame = blame;
  }
}

export interface RolloutOptions {
  signal: AbortSignal;
  /** Images that are known to be on every node, such as those that `provideImage` confirmed. */
  provided?: readonly string[];
}

/**
 * Resolves once all of a Deployment's pods are current and available. Rejects with an `ImagePullError` as soon as
 * `pullJudge` gives up on one, and on an abort with what the pods were last waiting for.
 */
export async function awaitRollout(kube: KubeClient, ref: ObjectRef, options: RolloutOptions): Promise<void> {
  const { signal, provided = [] } = options;
  signal.throwIfAborted();
  const { matchLabels } = (await kube.get(deployments, ref)).spec.selector;
  const labelSelector = Object.entries(matchLabels)
    .map(([key, value]) => `${key}=${value}`)
    .join(",");

  const judge = pullJudge(provided);
  await using owned = new AsyncDisposableStack();
  await new Promise<void>((resolve, reject) => {
    const current = (): Pod[] => {
      const deployment = watched.get(ref);
      return members.list().filter((pod) => deployment && isCurrent(pod, deployment));
    };
    const onChange = (): void => {
      const problem = current().map(judge).find(Boolean);
      if (problem) reject(problem);
      else if (isRolledOut(watched.get(ref))) resolve();
    };
    const { namespace, name } = ref;
    const watched = owned.use(
      new Informer(kube, deployments, { namespace, fieldSelector: `metadata.name=${name}`, onChange }),
    );
    const members = owned.use(new Informer(kube, pods, { namespace, labelSelector, onChange }));
    Promise.all([watched.synced, members.synced]).catch(reject);

    const abort = (): void => {
      const refused = watched.get(ref)?.status?.conditions?.find(({ type }) => type === "ReplicaFailure")?.message;
      const state = current().map(describePod).join("; ") || refused || "it has no pods";
      reject(new Error(`${messageOf(signal.reason)}. Deployment ${keyOf(ref)} is not available: ${state}`));
    };
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    owned.defer(() => signal.removeEventListener("abort", abort));
  });
}

const PULL_FAILURES = ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"];

/** The kubelet waits 10, 20 and 40 seconds between these. */
const PULLS = 4;

/**
 * Is shown each state of some pods, and says why one will not get its image. A pull that was throttled or broke off
 * is left to the kubelet, which tries again.
 */
export function pullJudge(provided: readonly string[] = []): (pod: Pod) => ImagePullError | undefined {
  const histories = new Map<string, { reason: string; failures: number; passing: boolean }>();
  const isHopeless = (pod: Pod, { name, state }: ContainerStatus): boolean => {
    const { reason = "", message = "" } = state?.waiting ?? {};
    const key = `${pod.metadata.uid} ${name}`;
    const before = histories.get(key) ?? { reason: "", failures: 0, passing: false };
    const failed = reason === "ErrImagePull";
    const failures = before.failures + Number(failed && before.reason !== reason);
    // A back-off need not repeat the cause.
    const passing = soundsPassing(message) || (!failed && before.passing);
    histories.set(key, { reason, failures, passing });
    return PULL_FAILURES.includes(reason) && (!passing || failures >= PULLS);
  };
  return (pod) => {
    const containerStatuses = statusesOf(pod).filter((status) => isHopeless(pod, status));
    return imagePullProblem({ ...pod, status: { containerStatuses } }, provided);
  };
}

/** Why a pod cannot get one of its images, if it cannot. */
export function imagePullProblem(pod: Pod, provided: readonly string[] = []): ImagePullError | undefined {
  for (const { name, state } of statusesOf(pod)) {
    const { reason = "", message = "" } = state?.waiting ?? {};
    const container = containersOf(pod.spec).find((candidate) => candidate.name === name);
    if (!container || !PULL_FAILURES.includes(reason)) continue;
    const [blame, cause] = findCause(container, reason, message, provided);
    const where = `Pod ${keyOf(pod.metadata)} on ${pod.spec.nodeName ?? "its node"}`;
    return new ImagePullError(blame, `${where} cannot get ${container.image}: ${cause}\n  ${reason}: ${message}`);
  }
  return undefined;
}

/** What a pod that is not ready is waiting for. */
export function describePod(pod: Pod): string {
  const containers = statusesOf(pod).flatMap(({ name, ready, state, lastState }) => {
    if (ready) return [];
    const ended = state?.terminated ?? lastState?.terminated;
    const facts = [
      state?.waiting?.reason,
      state?.waiting?.message,
      ended && `exited with ${ended.exitCode}`,
      ended?.message,
    ];
    return [`${name}: ${facts.filter(Boolean).join(", ") || "not ready"}`];
  });
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  return `${pod.metadata.name} (${unscheduled?.message ?? (containers.join("; ") || pod.status?.phase)})`;
}

function findCause(
  { image = "", imagePullPolicy }: V1Container,
  reason: string,
  message: string,
  provided: readonly string[],
): [ImagePullError["blame"], string] {
  if (reason === "InvalidImageName") return ["tag", "the name or the tag is not valid."];
  const { repository, tag } = splitImage(image);
  if (provided.includes(image) && imagePullPolicy === "Always") {
    const why = tag === "latest" ? " (the default for the tag latest)" : "";
    return ["pull-policy", `the image is on the node, but the pull policy Always${why} ignores it. Use IfNotPresent.`];
  }
  const sibling = provided.find((other) => other !== image && splitImage(other).repository === repository);
  if (sibling && !provided.includes(image)) return ["tag", `the tag is wrong: the nodes were given ${sibling}.`];
  if (reason === "ErrImageNeverPull") {
    return ["load", "the image was not loaded into the node, and the pull policy Never forbids a pull."];
  }
  if (soundsPassing(message)) {
    return ["load", "each pull was throttled or broke off. Try again later, or use a mirror of the registry."];
  }
  if (/: not found|manifest unknown/i.test(message)) {
    return ["tag", `the registry has no tag ${tag}, and no image with that tag was loaded into the node.`];
  }
  if (/\b401\b|\b403\b|unauthorized|no basic auth|access denied/i.test(message)) {
    return ["credentials", "the image was not loaded into the node, and the registry refused the pull."];
  }
  return ["load", "the node cannot pull the image, and it was not loaded into the node."];
}

function splitImage(image: string): { repository: string; tag: string } {
  const [, repository = image, tag, digest] = /^(.*?)(?::([\w.-]+))?(?:@(.*))?$/.exec(image) ?? [];
  return { repository, tag: digest ?? tag ?? "latest" };
}

// A pod of an earlier template may be stuck on the very fault that this rollout mends.
function isCurrent(pod: Pod, deployment: Deployment): boolean {
  const own = containersOf(pod.spec);
  const has = ({ name, image, imagePullPolicy }: V1Container): boolean =>
    own.some((other) => other.name === name && other.image === image && other.imagePullPolicy === imagePullPolicy);
  return !pod.metadata.deletionTimestamp && containersOf(deployment.spec.template.spec).every(has);
}

function isRolledOut(deployment: Deployment | undefined): boolean {
  if (!deployment?.status || deployment.status.observedGeneration !== deployment.metadata.generation) return false;
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = deployment.status;
  return [replicas, updatedReplicas, availableReplicas].every((count) => count === (deployment.spec.replicas ?? 1));
}

export function containersOf(spec: Pod["spec"]): V1Container[] {
  return [...(spec.initContainers ?? []), ...spec.containers];
}

export function statusesOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}
