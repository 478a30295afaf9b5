import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { connect } from "node:net";
import type { V1Container, V1Probe } from "@kubernetes/client-node";
import { pause } from "../controllers/retry.ts";

export interface Probing {
  container: V1Container;
  machinePort: (containerPort: number) => number | undefined;
  onReady: (ready: boolean) => void;
  /** The startup or the liveness probe has failed. */
  onDead: () => void;
  signal: AbortSignal;
}

// Knative, too, probes a starting container far more often than a running one.
const STARTING_PERIOD_MS = 50;
// The usual second is too short on a machine whose few cores run a whole cluster.
const MIN_TIMEOUT_MS = 10_000;

/** Probes a container until the signal aborts, or it is found dead. */
export async function probeContainer(probing: Probing): Promise<void> {
  const { container, onReady, onDead, signal } = probing;
  const { startupProbe, readinessProbe, livenessProbe } = container;
  if (startupProbe && !(await passesOnce(startupProbe, probing, failureMs(startupProbe)))) {
    if (!signal.aborted) onDead();
    return;
  }
  const liveness = async (probe: V1Probe): Promise<void> => {
    await pause((probe.initialDelaySeconds ?? 0) * 1000, signal);
    for await (const alive of verdicts(probe, probing)) if (!alive) return onDead();
  };
  const readiness = async (probe: V1Probe): Promise<void> => {
    if (!(await passesOnce(probe, probing))) return;
    const healthy = (probe.successThreshold ?? 1) === 1;
    onReady(healthy);
    for await (const ready of verdicts(probe, probing, healthy)) onReady(ready);
  };
  if (!readinessProbe) onReady(true);
  await Promise.all([readinessProbe && readiness(readinessProbe), livenessProbe && liveness(livenessProbe)]);
}

/** How long a probe may keep failing. */
function failureMs({ periodSeconds = 10, failureThreshold = 3 }: V1Probe): number {
  return periodSeconds * failureThreshold * 1000;
}

async function passesOnce(probe: V1Probe, probing: Probing, withinMs = Number.POSITIVE_INFINITY): Promise<boolean> {
  const { signal } = probing;
  await pause((probe.initialDelaySeconds ?? 0) * 1000, signal);
  for (const deadline = Date.now() + withinMs; !signal.aborted && Date.now() < deadline; ) {
    if (await passes(probe, probing)) return !signal.aborted;
    await pause(STARTING_PERIOD_MS, signal);
  }
  return false;
}

/** Whether the container counts as healthy, once in each period. That changes when a threshold is reached. */
async function* verdicts(probe: V1Probe, probing: Probing, healthy = true): AsyncGenerator<boolean> {
  const { periodSeconds = 10, successThreshold = 1, failureThreshold = 3 } = probe;
  for (let contrary = 0; ; ) {
    await pause(periodSeconds * 1000, probing.signal);
    contrary = (await passes(probe, probing)) === healthy ? 0 : contrary + 1;
    if (probing.signal.aborted) return;
    if (contrary >= (healthy ? failureThreshold : successThreshold)) [healthy, contrary] = [!healthy, 0];
    yield healthy;
  }
}

async function passes({ httpGet, tcpSocket, timeoutSeconds = 1 }: V1Probe, probing: Probing): Promise<boolean> {
  const named = (httpGet ?? tcpSocket)?.port;
  const declared = probing.container.ports?.find(({ name }) => name === named)?.containerPort;
  const port = probing.machinePort(declared ?? Number(named));
  if (port === undefined || probing.signal.aborted) return false;
  const signal = AbortSignal.timeout(Math.max(timeoutSeconds * 1000, MIN_TIMEOUT_MS));
  const target = { host: "127.0.0.1", port, signal };
  try {
    if (!httpGet) {
      const socket = connect(target);
      await once(socket, "connect");
      socket.destroy();
      return true;
    }
    const headers = Object.fromEntries((httpGet.httpHeaders ?? []).map(({ name, value }) => [name, value]));
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = { path: httpGet.path, agent: false, headers: { "user-agent": "kube-probe/1", ...headers } };
      get({ ...target, ...options }, resolve).on("error", reject);
    });
    return (response.resume().statusCode ?? 500) < 400;
  } catch {
    return false;
  }
}
