import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { type Failure, subjectDown } from "../contract/failure.ts";
import type { Environment } from "../environments/environment.ts";
import { awaitRollout } from "../environments/image-pull.ts";
import type { OperatorOutput } from "../environments/services.ts";
import { type KubeClient, pathOf } from "../kube/client.ts";
import { deployments, type Pod, pods } from "../kube/core.ts";
import { Informer, watchUntil } from "../kube/informer.ts";
import { deadlineWith } from "../util/deadline.ts";
import { messageOf } from "../util/errors.ts";
import { containerOf, type OperatorManifest } from "./operator-manifest.ts";
import { OperatorLines } from "./operator-output.ts";
import { ownerLabels } from "./ownership.ts";
import { PodLogs, type ReadLog } from "./pod-logs.ts";

export interface OperatorPodOptions {
  kube: KubeClient;
  environment: Environment;
  manifest: OperatorManifest;
  image: string;
  env: Record<string, string>;
  onOutput: (output: OperatorOutput) => void;
  onDown: (failure: Failure) => void;
  signal: AbortSignal;
}

export interface OperatorPod extends AsyncDisposable {
  /** Reports what it has logged so far. */
  flush(): Promise<void>;
}

const LIMIT_MS = 300_000;

/** Runs the operator from its own Deployment, with the image and a pull policy that uses a loaded image. */
export async function startOperatorPod(options: OperatorPodOptions): Promise<OperatorPod> {
  const { kube, environment, manifest, image, signal } = options;
  const deployment = structuredClone(manifest.deployment);
  const { metadata, spec } = deployment;
  const container = containerOf({ deployment });
  const added = Object.entries(options.env).map(([name, value]) => ({ name, value }));
  container.env = [...(container.env ?? []).filter(({ name }) => !(name in options.env)), ...added];
  Object.assign(container, { image, imagePullPolicy: "IfNotPresent" });
  await environment.provideImage?.(image, signal);

  await using owned = new AsyncDisposableStack();
  const labelSelector = Object.entries(spec.selector.matchLabels)
    .map((pair) => pair.join("="))
    .join(",");
  const selection = { namespace: manifest.namespace, labelSelector };
  const readLog: ReadLog = (pod, query) =>
    kube.requestText({ path: pathOf(pods, pod.metadata, "log"), query: { container: container.name, ...query } });

  const crashed = new AbortController();
  let ready = false;
  const onChange = async ({ object: pod }: { object: Pod }): Promise<void> => {
    const status = pod.status?.containerStatuses?.find(({ name }) => name === container.name);
    const ended = status?.state?.terminated;
    if (!ended || pod.metadata.deletionTimestamp) return;
    // The kubelet may have started the next container by now.
    const read = (previous: boolean): Promise<string> => readLog(pod, { tailLines: "100", previous });
    const log = await read(false)
      .then((text) => text || read(true))
      .catch(messageOf);
    if (ready) options.onDown(subjectDown("operator", "down", `exited with ${ended.exitCode}`, log));
    else crashed.abort(subjectDown("operator", "not-started", `it exited with ${ended.exitCode}`, log));
  };
  const watched = owned.use(new Informer(kube, pods, { ...selection, onChange }));

  const labels = { ...metadata.labels, ...ownerLabels(environment.info) };
  await kube.apply(deployments, { metadata: { ...metadata, labels }, spec }, "func-conformance");
  owned.defer(async () => {
    // Foreground, so that the Deployment goes last and no operator is still at work afterwards.
    await kube.delete(deployments, metadata, { propagationPolicy: "Foreground" });
    await watchUntil(kube, deployments, metadata, (found) => !found || undefined, AbortSignal.timeout(LIMIT_MS));
  });
  const patience = deadlineWith(LIMIT_MS, signal, crashed.signal);
  await awaitRollout(kube, metadata, { signal: patience, provided: [image] }).catch(async (error) => {
    crashed.signal.throwIfAborted();
    const stuck = watched.list().find((pod) => pod.status?.containerStatuses?.some(({ state }) => state?.running));
    if (!stuck || signal.aborted) throw error;
    const log = await readLog(stuck, { tailLines: "100" }).catch(messageOf);
    throw subjectDown("operator", "not-started", "its pod never became ready", log);
  });
  ready = true;

  const flooded = (flood: string): void => options.onDown(subjectDown("operator", "down", `was cut off: ${flood}`, ""));
  const lines = new OperatorLines(options.onOutput, flooded);
  const logs = new PodLogs(readLog, lines);
  const flush = async (): Promise<void> => {
    // Its log is read no further, so no later scenario can pass on it either.
    if (lines.flood) flooded(lines.flood);
    await logs.read(watched.list());
  };
  const running = owned.move();
  return { flush, [Symbol.asyncDispose]: () => running.disposeAsync() as Promise<void> };
}
