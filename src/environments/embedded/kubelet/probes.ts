import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { connect } from "node:net";
import type { V1Container, V1Probe } from "@kubernetes/client-node";
import { pause } from "../controllers/retry.ts";

export interface Probing {
  container: V1Container;
  machinePort: (containerPort: number) => number | undefined;
  onReady: (ready: boolean) => void;
  /** The liveness probe has failed. */
  onDead: () => void;
  signal: AbortSignal;
}

// Knative, too, probes a starting container far more often than a running one.
const STARTING_PERIOD_MS = 50;
// The usual second is too short on a machine whose few cores run a whole cluster.
const MIN_TIMEOUT_MS = 10_000;

/** Probes a container until the signal aborts. Liveness counts only from its first readiness. */
export async function probeContainer(probing: Probing): Promise<void> {
  const { container, onReady, onDead, signal } = probing;
  const { readinessProbe, livenessProbe } = container;
  await pause((readinessProbe?.initialDelaySeconds ?? 0) * 1000, signal);
  while (readinessProbe && !signal.aborted && !(await passes(readinessProbe, probing))) {
    await pause(STARTING_PERIOD_MS, signal);
  }
  if (!signal.aborted) onReady(true);
  await Promise.all([
    readinessProbe && follow(readinessProbe, probing, onReady),
    livenessProbe && follow(livenessProbe, probing, (alive) => alive || onDead()),
  ]);
}

async function follow(probe: V1Probe, probing: Probing, onVerdict: (healthy: boolean) => void): Promise<void> {
  for (let failures = 0; ; ) {
    await pause((probe.periodSeconds ?? 10) * 1000, probing.signal);
    failures = (await passes(probe, probing)) ? 0 : failures + 1;
    if (probing.signal.aborted) return;
    onVerdict(failures < (probe.failureThreshold ?? 3));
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
