import { type KubeClient, pathOf } from "../../../kube/client.ts";
import { type Pod, pods } from "../../../kube/core.ts";

export interface Trouble {
  text: string;
  /** It has crashed twice, so there is no point in waiting. */
  repeats: boolean;
}

const LOG_CHARACTERS = 2000;

/** Why a revision's pod does not run. Knative itself says so only after its progress deadline, ten minutes by default. */
export async function troubleOf(
  kube: KubeClient,
  namespace: string | undefined,
  revision: string,
): Promise<Trouble | undefined> {
  const labelSelector = `serving.knative.dev/revision=${revision}`;
  return troubleAmong(kube, await kube.list(pods, { namespace, labelSelector }));
}

export async function troubleAmong(kube: KubeClient, some: Pod[]): Promise<Trouble | undefined> {
  for (const { metadata, status } of some) {
    const container = status?.containerStatuses?.find(({ name }) => name !== "queue-proxy");
    if (!container || container.ready) continue;
    const { state, lastState, restartCount } = container;
    const exit = state?.terminated ?? lastState?.terminated;
    if (exit) {
      const repeats = restartCount > (state?.running ? 1 : 0);
      const request = {
        method: "GET",
        path: `${pathOf(pods, metadata)}/log`,
        query: { container: container.name, tailLines: "40" },
      };
      // Kubernetes keeps the log's end as the message only when the code is not 0.
      const log = exit.message || (repeats ? await kube.requestText(request).catch(() => "") : "");
      const told = log.trim() ? `, and its log ends:\n${log.trim().slice(-LOG_CHARACTERS)}` : "";
      return {
        repeats,
        text: `the function ${repeats ? "keeps exiting" : "exited"} with code ${exit.exitCode} (${exit.reason})${told}`,
      };
    }
    if (state?.waiting?.message) return { repeats: false, text: `${state.waiting.reason}: ${state.waiting.message}` };
  }
  return undefined;
}
