import { setMaxListeners } from "node:events";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Pod } from "../../../kube/core.ts";
import { type Access, serviceAccountAccess, writeKubeconfig } from "../../../kube/kubeconfig.ts";
import { timestamp } from "../../../kube/objects.ts";
import type { Env } from "../../../process/group.ts";
import { messageOf } from "../../../util/errors.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { conditionsOf, met, unmet } from "../controllers/conditions.ts";
import { keepTrying, pause } from "../controllers/retry.ts";
import { Container } from "./container.ts";
import type { ImageStore } from "./images.ts";
import { setUpVolumes } from "./volumes.ts";

export interface NodeContext {
  cluster: Cluster;
  images: ImageStore;
  podsDir: string;
  claimsDir: string;
  machinePath: string;
  preload: string;
}

/** Runs a Pod's containers, once its volumes are there. */
export type PodProgram = (sandbox: Sandbox) => Promise<void>;

let addresses = 0;

/** An endpoint needs an address that is not loopback. These are from a range kept for tests, and nothing connects to them. */
function nextAddress(): string {
  addresses++;
  return `198.18.${(addresses >> 8) % 256}.${addresses % 256}`;
}

/** A Pod on the node: its directory, its volumes and its containers. */
export class Sandbox {
  readonly pod: Pod;
  readonly initContainers: Container[];
  readonly containers: Container[];
  readonly signal: AbortSignal;
  /** Each volume's directory, by name. */
  volumes = new Map<string, string>();
  readonly #node: NodeContext;
  readonly #dir: string;
  readonly #stop = new AbortController();
  readonly #kill = new AbortController();
  readonly #startTime = timestamp();
  readonly #ip = nextAddress();
  readonly #done: Promise<void>;
  #env: Env = {};
  /** Unknown until the first attempt has ended. */
  #mounted: boolean | undefined;
  #crash: string | undefined;

  constructor(pod: Pod, node: NodeContext, program: PodProgram, onChange: () => void) {
    this.pod = pod;
    this.#node = node;
    this.#dir = join(node.podsDir, pod.metadata.uid);
    this.signal = this.#stop.signal;
    setMaxListeners(0, this.signal, this.#kill.signal);
    const context = {
      ...node,
      pod,
      onChange,
      signal: this.signal,
      graceOver: this.#kill.signal,
      surroundings: (name: string) => {
        return { ...node, dir: join(this.#dir, `container-${name}`), volumes: this.volumes, env: this.#env };
      },
    };
    this.initContainers = (pod.spec.initContainers ?? []).map(
      (spec) => new Container(spec, "PodInitializing", context),
    );
    this.containers = pod.spec.containers.map((spec) => new Container(spec, "ContainerCreating", context));
    this.#done = this.#mount(onChange)
      .then(() => program(this))
      .catch((error) => {
        if (!this.signal.aborted) this.#crash = messageOf(error);
      })
      .finally(onChange);
  }

  /** The Pod's status as it is now. There is none to write until it is known whether the volumes are there. */
  status(previous: Pod["status"]): Pod["status"] {
    if (this.#mounted === undefined && this.#crash === undefined) return previous;
    const unready = this.containers.filter(({ status }) => !status.ready).map(({ spec }) => spec.name);
    const message = `containers with unready status: [${unready.join(" ")}]`;
    const ready = unready.length === 0 ? met : unmet("ContainersNotReady", message);
    const conditions = conditionsOf(previous?.conditions, {
      PodScheduled: met,
      PodReadyToStartContainers: this.#mounted ? met : { status: "False" },
      ContainersReady: ready,
      Ready: ready,
    });
    return {
      ...previous,
      ...{ startTime: this.#startTime, message: this.#crash, podIP: this.#ip, podIPs: [{ ip: this.#ip }] },
      phase: this.#phase(),
      conditions,
      initContainerStatuses: this.initContainers.map(({ status }) => status),
      containerStatuses: this.containers.map(({ status }) => status),
    };
  }

  /** Ends the processes and removes the files. Of several calls, the one whose grace period ends first decides. */
  async end(graceSeconds: number): Promise<void> {
    this.#stop.abort();
    const timer = setTimeout(() => this.#kill.abort(), graceSeconds * 1000);
    await this.#done.finally(() => clearTimeout(timer));
    await rm(this.#dir, { recursive: true, force: true });
  }

  #phase(): string {
    const exits = (containers: Container[]): (number | undefined)[] =>
      containers.map(({ status }) => status.state?.terminated?.exitCode);
    if (this.#crash !== undefined || exits(this.initContainers).some(Boolean)) return "Failed";
    const codes = exits(this.containers);
    if (!codes.includes(undefined)) return codes.some(Boolean) ? "Failed" : "Succeeded";
    return this.containers.some(({ status }) => !status.state?.waiting || status.lastState) ? "Running" : "Pending";
  }

  async #mount(onChange: () => void): Promise<void> {
    const { cluster, claimsDir } = this.#node;
    const { pod, signal } = this;
    const { name, namespace } = pod.metadata;
    let granted: Access | undefined;
    const access = async (): Promise<Access> => {
      granted ??= await serviceAccountAccess(cluster.kube, { namespace, name: pod.spec.serviceAccountName ?? "" });
      return granted;
    };
    await mkdir(this.#dir, { recursive: true, mode: 0o700 });
    let reported: string | undefined;
    this.volumes = await keepTrying(cluster, {
      namespace,
      signal,
      attempt: () => setUpVolumes({ kube: cluster.kube, pod, dir: this.#dir, claimsDir, access }),
      onFailure: (error) => {
        if (reported !== messageOf(error)) cluster.event(pod, "Warning", "FailedMount", messageOf(error));
        reported = messageOf(error);
        this.#mounted = false;
        onChange();
      },
    });

    // Client libraries look for the token at a fixed path, which a plain process lacks. They all read KUBECONFIG too.
    const kubeconfig = join(this.#dir, "kubeconfig");
    if (granted) await writeKubeconfig(kubeconfig, granted);
    this.#env = { HOSTNAME: name, KUBECONFIG: kubeconfig, GIT_CONFIG_NOSYSTEM: "1" };
    this.#mounted = true;
    // A pull can take long, and a wait tells it from a missing volume by this.
    onChange();
  }
}

/** What a kubelet does with an ordinary Pod: the init containers in turn, then the others side by side. */
export async function runContainers(sandbox: Sandbox): Promise<void> {
  const policy = sandbox.pod.spec.restartPolicy;
  for (const container of sandbox.initContainers) {
    if ((await keepRunning(container, (code) => code !== 0 && policy !== "Never", sandbox.signal)) !== 0) return;
  }
  const restarts = (code: number): boolean => policy === "Always" || (policy === "OnFailure" && code !== 0);
  // Settled, so that the Pod's files outlast the slowest process.
  await Promise.allSettled(sandbox.containers.map((container) => keepRunning(container, restarts, sandbox.signal)));
}

async function keepRunning(
  container: Container,
  restarts: (exitCode: number) => boolean,
  signal: AbortSignal,
): Promise<number> {
  for (let backOff = 0; ; backOff = Math.min(Math.max(backOff * 2, 10), 300)) {
    const terminated = await container.run(await container.gather());
    if (!restarts(terminated.exitCode)) {
      container.update({ state: { terminated } });
      return terminated.exitCode;
    }
    const message = `back-off ${backOff}s restarting failed container=${container.spec.name}`;
    container.update({ state: { waiting: { reason: "CrashLoopBackOff", message } }, lastState: { terminated } });
    await pause(backOff * 1000, signal);
    container.status.restartCount++;
  }
}
