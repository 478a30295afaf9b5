import { EventEmitter, once } from "node:events";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { KubeClient } from "../../../kube/client.ts";
import { type CustomResourceDefinition, customResourceDefinitions, serviceAccounts } from "../../../kube/core.ts";
import { Informer, watchUntil } from "../../../kube/informer.ts";
import { conditionOf } from "../../../kube/objects.ts";
import { WorkQueue } from "../../../kube/work-queue.ts";
import { withDeadline } from "../../steps.ts";
import { type Component, reportDeath, startComponent } from "./component.ts";
import { files } from "./credentials.ts";

export interface ControllerManagerOptions {
  file: string;
  dir: string;
  kubeconfig: string;
  kube: KubeClient;
  /** Aborted when the controller manager dies. */
  failed: AbortController;
  signal: AbortSignal;
}

const CONTROLLERS = [
  "garbage-collector-controller",
  "persistentvolumeclaim-protection-controller",
  "namespace-controller",
  "serviceaccount-controller",
  "serviceaccount-token-controller",
  "clusterrole-aggregation-controller",
  "root-ca-certificate-publisher-controller",
];

const START_SECONDS = 180;
// CRDs tend to arrive in batches.
const BATCH_MS = 150;
const COLLECTING = /Proceeding to collect garbage/;

/**
 * Runs the controller manager. Its garbage collector looks for new kinds only every 30 seconds, so a new CRD starts a
 * new controller manager, and the old one works on until that has taken over.
 */
export async function startControllerManager(options: ControllerManagerOptions): Promise<AsyncDisposable> {
  const { kube, failed } = options;
  await using owned = new AsyncDisposableStack();
  let current: Component | undefined;
  owned.defer(() => current?.[Symbol.asyncDispose]());

  const replace = async (signal: AbortSignal): Promise<void> => {
    const next = await launch(options, AbortSignal.any([signal, failed.signal]));
    await current?.[Symbol.asyncDispose]();
    current = next;
  };
  let first: Promise<void> | undefined;
  const queue = new WorkQueue({
    reconcile: async (_key, signal) => {
      await first;
      if (!failed.signal.aborted) await replace(signal);
    },
    onError: (_key, error) => failed.abort(error),
    concurrency: 1,
  });
  owned.use(queue);
  const crds = new Informer(kube, customResourceDefinitions, {
    transform: (crd) => ({ ...crd, spec: { ...crd.spec, versions: [] } }),
    onChange: ({ type, object, previous }) => {
      if (first && type !== "deleted" && isServed(object) && !isServed(previous)) queue.addAfter("replace", BATCH_MS);
    },
  });
  await owned.use(crds).synced;
  first = replace(options.signal);
  await first;
  return owned.move();
}

function isServed(crd: CustomResourceDefinition | undefined): boolean {
  return conditionOf(crd, "Established")?.status === "True";
}

async function launch(options: ControllerManagerOptions, signal: AbortSignal): Promise<Component> {
  const flags = {
    kubeconfig: options.kubeconfig,
    controllers: CONTROLLERS.join(","),
    "leader-elect": "false",
    "secure-port": "0",
    "kube-api-qps": "2000",
    "kube-api-burst": "4000",
    "service-account-private-key-file": files.serviceAccountKey,
    "root-ca-file": files.ca,
  };
  await using owned = new AsyncDisposableStack();
  const output = new EventEmitter();
  const manager = owned.use(startComponent(options.file, flags, options.dir, { onOutput: () => output.emit("text") }));
  const what = (): string => `kube-controller-manager is not ready\n${manager.lastOutput()}`;
  await withDeadline(START_SECONDS, what, AbortSignal.any([signal, manager.died]), async (signal) => {
    // Its health endpoint answers before the collector has listed anything, so only its log tells.
    while (!COLLECTING.test(manager.process.tail())) await once(output, "text", { signal });
    await watchUntil(
      options.kube,
      serviceAccounts,
      { namespace: "default", name: "default" },
      (found) => found,
      signal,
    );
  });
  reportDeath(manager, options.failed);
  owned.move();
  return manager;
}
