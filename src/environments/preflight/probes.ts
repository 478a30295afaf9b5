import { get } from "node:http";
import { get as getSecurely } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import type { V1Container } from "@kubernetes/client-node";
import type { KubeClient } from "../../kube/client.ts";
import { pods } from "../../kube/core.ts";
import { Informer, watchUntil } from "../../kube/informer.ts";
import { knativeServices, revisions } from "../../kube/knative.ts";
import { conditionOf } from "../../kube/objects.ts";
import { taskRuns } from "../../kube/tekton.ts";
import { hasStatus } from "../../kube/transport.ts";
import { messageOf } from "../../util/errors.ts";
import { functionAgent } from "../function-agent.ts";
import { describePod, pullJudge } from "../image-pull.ts";

export interface Probe {
  kube: KubeClient;
  namespace: string;
  pullSecret: string;
  signal: AbortSignal;
  /** Told what the probe is waiting for, in case it runs out of time. */
  note(state: string): void;
}

/** Runs an image to its end in a pod, on one node or on any. */
export async function runPod(probe: Probe, image: string, command: string[], nodeName?: string): Promise<void> {
  const { kube, namespace } = probe;
  const { metadata } = await kube.create(pods, {
    metadata: { namespace, generateName: "node-" },
    spec: {
      ...(nodeName ? { nodeName } : {}),
      restartPolicy: "Never",
      imagePullSecrets: [{ name: probe.pullSecret }],
      containers: [{ name: "probe", image, command, ...CONTAINER }],
    },
  });
  const judge = pullJudge();
  await watchUntil(
    kube,
    pods,
    metadata,
    (pod) => {
      if (!pod) throw new Error("its pod was deleted");
      const problem = judge(pod);
      if (problem) throw problem;
      if (pod.status?.phase === "Failed") throw new Error(describePod(pod));
      probe.note(describePod(pod));
      return pod.status?.phase === "Succeeded" || undefined;
    },
    probe.signal,
  );
}

/** Runs a command as a Tekton step, with no credentials. */
export async function runStep(probe: Probe, image: string, command: string[]): Promise<void> {
  const { kube, namespace } = probe;
  const spec = { taskSpec: { steps: [{ name: "probe", image, command, securityContext: CONTAINER.securityContext }] } };
  const { metadata } = await admitted(probe, () =>
    kube.create(taskRuns, { metadata: { namespace, name: "build" }, spec }),
  );

  const judge = pullJudge();
  const failed = new AbortController();
  await using _pods = new Informer(kube, pods, {
    namespace,
    labelSelector: `tekton.dev/taskRun=${metadata.name}`,
    onChange: ({ object }) => {
      const problem = judge(object);
      if (problem) failed.abort(problem);
      probe.note(describePod(object));
    },
  });
  const run = await watchUntil(
    kube,
    taskRuns,
    metadata,
    (found) => (/True|False/.test(conditionOf(found, "Succeeded")?.status ?? "") ? found : undefined),
    AbortSignal.any([probe.signal, failed.signal]),
  );
  const { status, message } = conditionOf(run, "Succeeded") ?? {};
  if (status === "True") return;
  const path = `/api/v1/namespaces/${namespace}/pods/${run.status?.podName}/log`;
  const log = await kube.requestText({ path, query: { container: "step-probe", tailLines: 5 } }).catch(() => "");
  throw new Error(log.trim() || message);
}

/** Deploys an image by its tag, checks that Knative resolved that, and returns the Service's URL. */
export async function serve(probe: Probe, image: string, digest: string): Promise<URL> {
  const { kube, namespace } = probe;
  const spec = { imagePullSecrets: [{ name: probe.pullSecret }], containers: [{ image, ...CONTAINER }] };
  const { metadata } = await admitted(probe, () =>
    kube.create(knativeServices, { metadata: { namespace, name: "probe" }, spec: { template: { spec } } }),
  );
  const { status } = await watchUntil(
    kube,
    knativeServices,
    metadata,
    (service) => {
      const [ready, configuration] = [conditionOf(service, "Ready"), conditionOf(service, "ConfigurationsReady")];
      const refusal = configuration?.status === "False" ? (configuration.message ?? "") : undefined;
      // Knative tries again after a timeout or a 429, which say nothing about whether it can use the registry.
      if (refusal !== undefined && !/deadline exceeded|too ?many ?requests/i.test(refusal)) throw new Error(refusal);
      probe.note(refusal ?? `Ready=${ready?.status}, ${ready?.reason}: ${ready?.message}`);
      return ready?.status === "True" ? service : undefined;
    },
    probe.signal,
  );
  const revision = await kube.get(revisions, { namespace, name: status?.latestReadyRevisionName ?? "" });
  if (!revision.status?.containerStatuses?.[0]?.imageDigest?.endsWith(digest)) {
    throw new Error("it did not resolve the tag; take the registry out of registries-skipping-tag-resolving");
  }
  return new URL(status?.url ?? "");
}

/** The body at a function's URL. `ingress` is where to connect instead of the URL's own host. */
export async function invoke(url: URL, ingress: string | undefined, signal: AbortSignal): Promise<string> {
  const secure = url.protocol === "https:";
  const agent = await functionAgent(url, ingress);
  const options = { headers: { host: url.host }, servername: url.hostname, agent, signal };
  return new Promise((resolve, reject) => {
    const target = ingress ? `${url.protocol}//${ingress}/` : url;
    (secure ? getSecurely : get)(target, options, (response) => resolve(text(response))).on("error", reject);
  });
}

// Acceptable to the strictest Pod Security level.
const CONTAINER = {
  terminationMessagePolicy: "FallbackToLogsOnError",
  securityContext: {
    runAsNonRoot: true,
    runAsUser: 65532,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  },
} satisfies Partial<V1Container>;

// In a new cluster a webhook's pod is ready a moment before its Service leads there, and nothing announces that.
async function admitted<T>({ note, signal }: Probe, create: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await create();
    } catch (error) {
      if (!hasStatus(error, 500) || !error.message.includes("failed calling webhook")) throw error;
      note(messageOf(error));
    }
    await delay(250, undefined, { signal });
  }
}
