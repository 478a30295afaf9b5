import { EventEmitter } from "node:events";
import { PassThrough } from "node:stream";
import type { V1Container } from "@kubernetes/client-node";
import type { ContainerState, ContainerStatus, Pod } from "../../../kube/core.ts";
import { timestamp } from "../../../kube/objects.ts";
import { startProcess } from "../../../process/group.ts";
import { OutputBudget } from "../../../process/output-budget.ts";
import { messageOf } from "../../../util/errors.ts";
import type { Cluster } from "../controllers/cluster.ts";
import { keepTrying, pause } from "../controllers/retry.ts";
import { type Limit, limitIn } from "../refusal.ts";
import type { ImageStore } from "./images.ts";
import { findProgram, type Launch, prepareLaunch, type Recipe, type Surroundings } from "./launch.ts";
import type { Image } from "./layers.ts";
import { machinePort } from "./loopback.ts";
import { probeContainer } from "./probes.ts";
import { readRefusals } from "./refusals.ts";
import { checkRunnable, stopSignalOf } from "./runnable.ts";
import { resolveVariables } from "./variables.ts";

export type Terminated = NonNullable<ContainerState["terminated"]>;

export interface ContainerContext {
  cluster: Cluster;
  images: ImageStore;
  pod: Pod;
  surroundings: (container: string) => Surroundings;
  onChange: () => void;
  /** Aborts when the Pod is to end. */
  signal: AbortSignal;
  /** Aborts when its grace period is over too. */
  graceOver: AbortSignal;
}

const LOG_LENGTH = 1024 * 1024;
const MESSAGE_LENGTH = 2048;
/** How a shell exits when it cannot find a program. */
const NOT_FOUND = 127;

/** One container of a Pod, through all its restarts. It emits `output` with text and the name of its stream, and `exit`. */
export class Container extends EventEmitter {
  readonly spec: V1Container;
  readonly status: ContainerStatus;
  log = "";
  previousLog = "";
  /** Whether an `exit` is still to come. The status says `running` for a little longer. */
  isWriting = false;
  /** While it runs, if its spec asks for `stdin`. */
  stdin: PassThrough | undefined;
  readonly #context: ContainerContext;
  readonly #budget = new OutputBudget();
  /** While it runs. `refusals` counts those that have been passed on. */
  #running: { launch: Launch; refusals: number } | undefined;

  constructor(spec: V1Container, waitingFor: string, context: ContainerContext) {
    super();
    this.spec = spec;
    this.#context = context;
    const state = { waiting: { reason: waitingFor } };
    this.status = { name: spec.name, image: spec.image ?? "", imageID: "", ready: false, restartCount: 0, state };
  }

  get stdinOnce(): boolean {
    return Boolean(this.spec.stdinOnce);
  }

  /** Its files and variables, while it runs. */
  get launch(): Launch | undefined {
    return this.#running?.launch;
  }

  machinePort(containerPort: number): number | undefined {
    return this.#running && machinePort(this.#running.launch.portsDir, containerPort);
  }

  /** Passes on what the stand-ins inside it have refused since the last call. */
  flush(): void {
    if (!this.#running) return;
    const all = readRefusals(this.#running.launch.env);
    for (const limit of all.slice(this.#running.refusals)) this.#refused(limit);
    this.#running.refusals = all.length;
  }

  update(change: Partial<ContainerStatus>): void {
    Object.assign(this.status, change);
    this.#context.onChange();
  }

  /** Pulls the image and reads the variables, for as long as that takes. */
  async gather(): Promise<Recipe> {
    const { cluster, pod, signal } = this.#context;
    const image = await this.#pull();
    cluster.event(pod, "Normal", "Pulled", `Container image "${this.spec.image}" is on the node`);
    const variables = await keepTrying(cluster, {
      namespace: pod.metadata.namespace,
      signal,
      attempt: () => {
        checkRunnable(this.spec, pod, image.config);
        return resolveVariables(cluster.kube, pod, this.spec);
      },
      onFailure: (error) => this.#wait("CreateContainerConfigError", messageOf(error), `Error: ${messageOf(error)}`),
    });
    return { container: this.spec, image, variables };
  }

  /** Runs the container once, in a fresh root. The caller records how it ended. */
  async run(recipe: Recipe, beforeStart?: (launch: Launch) => Promise<void>): Promise<Terminated> {
    const startedAt = timestamp();
    [this.previousLog, this.log] = [this.log, ""];
    this.status.imageID = recipe.image.id;
    let ending: Pick<Terminated, "exitCode" | "reason" | "message">;
    try {
      await using launch = await prepareLaunch(recipe, this.#context.surroundings(this.spec.name));
      Object.assign(launch.env, recipe.image.envIn?.(this.#context.pod.metadata.namespace ?? ""));
      await beforeStart?.(launch);
      const exitCode = await this.#execute(await findProgram(launch), launch, recipe.image, startedAt);
      if (exitCode === NOT_FOUND && recipe.image.isStandIn) {
        this.#refused({ standIn: `the image ${this.spec.image}`, what: "a program that this machine lacks" });
      }
      const fromLog = exitCode !== 0 && this.spec.terminationMessagePolicy === "FallbackToLogsOnError";
      const message = fromLog ? this.log.slice(-MESSAGE_LENGTH) : undefined;
      ending = { exitCode, reason: exitCode === 0 ? "Completed" : "Error", message };
    } catch (error) {
      this.#context.signal.throwIfAborted();
      this.#refused(limitIn(error));
      this.#record(`${messageOf(error)}\n`);
      ending = { exitCode: 128, reason: "StartError", message: messageOf(error) };
    }
    this.isWriting = false;
    this.emit("exit");
    this.#context.signal.throwIfAborted();
    return { ...ending, startedAt, finishedAt: timestamp() };
  }

  async #execute(program: string, launch: Launch, image: Image, startedAt: string): Promise<number> {
    const { cluster, pod, signal, graceOver } = this.#context;
    signal.throwIfAborted();
    const { cwd, env, command } = launch;
    this.stdin = this.spec.stdin ? new PassThrough() : undefined;
    let flooded = false;
    const onOutput = (text: string, stream: string): void => {
      if (flooded) return;
      flooded = !this.#budget.spend(text);
      if (!flooded) this.#record(text, stream);
      else {
        this.#record(`\nThe container was ended: it logged without end (${OutputBudget.excess}).\n`, "stderr");
        running.kill("SIGKILL");
      }
    };
    const running = startProcess(program, command.slice(1), { cwd, env, input: this.stdin, onOutput });
    const ended = new AbortController();
    const stop = (): void => running.kill(stopSignalOf(image.config));
    const kill = (): void => running.kill("SIGKILL");
    signal.addEventListener("abort", stop, { signal: ended.signal });
    graceOver.addEventListener("abort", kill, { signal: ended.signal });
    this.#running = { launch, refusals: 0 };
    this.isWriting = true;
    cluster.event(pod, "Normal", "Started", `Started container ${this.spec.name}`);
    this.update({ state: { running: { startedAt } } });

    void probeContainer({
      container: this.spec,
      machinePort: (port) => this.machinePort(port),
      onReady: (ready) => ready !== this.status.ready && this.update({ ready }),
      onDead: () => {
        stop();
        void pause((pod.spec.terminationGracePeriodSeconds ?? 0) * 1000, ended.signal).then(kill);
      },
      signal: AbortSignal.any([ended.signal, signal]),
    });
    const { code } = await running.exited;
    ended.abort();
    this.stdin?.destroy();
    this.flush();
    this.#running = undefined;
    this.status.ready = false;
    return code;
  }

  #pull(): Promise<Image> {
    const { cluster, images, pod, signal } = this.#context;
    const { image } = this.spec;
    return keepTrying(cluster, {
      namespace: pod.metadata.namespace,
      signal,
      attempt: () => images.ensure(pod, this.spec, signal),
      onFailure: (error, failures) => {
        const cause = messageOf(error);
        const event = `Failed to pull image "${image}": ${cause}`;
        if (failures === 1) this.#wait("ErrImagePull", cause, event);
        else this.#wait("ImagePullBackOff", `Back-off pulling image "${image}": ErrImagePull: ${cause}`, event);
      },
    });
  }

  #wait(reason: string, message: string, event: string): void {
    if (this.status.state?.waiting?.message === message) return;
    this.#context.cluster.event(this.#context.pod, "Warning", "Failed", event);
    this.update({ state: { waiting: { reason, message } } });
  }

  #refused(limit: Limit | undefined): void {
    this.#context.cluster.refused(this.#context.pod.metadata, limit);
  }

  #record(text: string, stream = "stderr"): void {
    const { cluster, pod } = this.#context;
    const { name, namespace = "" } = pod.metadata;
    this.log = (this.log + text).slice(-LOG_LENGTH);
    this.emit("output", text, stream);
    const container = `${name}/${this.spec.name}`;
    cluster.observe({ source: "container", time: Date.now(), scope: namespace, container, text });
  }
}
