import { setMaxListeners } from "node:events";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import type { DaemonClient } from "../../daemon/client.ts";
import type { EnvironmentInfo } from "../../environments/environment.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Subjects } from "../../subjects/subjects.ts";
import { followObjects } from "./follow.ts";
import { Timeline } from "./timeline.ts";

/** What the process that starts a run hands to the scenarios. Plain JSON. */
export interface RunContext {
  daemon: DaemonClient["address"];
  environment: EnvironmentInfo;
  subjects: Subjects;
  /** Scenarios make their directories in here. */
  dir: string;
  /** How many times longer than usual a wait may take. */
  patience: number;
  /** The user's FUNC_CONFORMANCE_* variables, without that prefix. */
  settings: Record<string, string>;
}

/** The state that one scenario's fixtures share. */
export class Session implements AsyncDisposable {
  readonly run: RunContext;
  readonly daemon: DaemonClient;
  readonly kube: KubeClient<KubeConfig>;
  readonly namespace: string;
  readonly namespaces: string[];
  readonly dir: string;
  readonly timeline = new Timeline();
  /** Undone in reverse order when the scenario ends. */
  readonly owned = new AsyncDisposableStack();
  /** Passwords, tokens and keys that must turn up nowhere. */
  readonly credentials: string[] = [];
  /** Names that mean nothing outside this run, and what stands for each in a bug report. */
  readonly placeholders = new Map<string, string>();
  readonly #following = new AsyncDisposableStack();
  readonly #abort = new AbortController();
  readonly #flushes: (() => void)[] = [];
  readonly #counts = new Map<string, number>();

  constructor(run: RunContext, daemon: DaemonClient, kube: KubeClient<KubeConfig>, namespace: string) {
    this.run = run;
    this.daemon = daemon;
    this.kube = kube;
    this.namespace = namespace;
    this.namespaces = [namespace];
    this.dir = join(run.dir, namespace);
    // Every request and process of the scenario listens to it.
    setMaxListeners(0, this.signal);
  }

  /** Aborted, with the cause, when the scenario cannot go on or has ended. */
  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  abort(cause: Error): void {
    this.#abort.abort(cause);
  }

  /** `stem` the first time, then `stem-2`, `stem-3` and so on. */
  nextName(stem: string): string {
    const count = (this.#counts.get(stem) ?? 0) + 1;
    this.#counts.set(stem, count);
    return count === 1 ? stem : `${stem}-${count}`;
  }

  async newDirectory(stem: string): Promise<string> {
    const dir = join(this.dir, this.nextName(stem));
    await mkdir(dir, { recursive: true });
    return dir;
  }

  async newNamespace(suffix: string): Promise<string> {
    const name = this.nextName(`${this.namespace}-${suffix}`);
    this.namespaces.push(name);
    await this.daemon.call("addNamespace", this.namespace, name);
    this.timeline.step(`Create namespace ${name}`, `kubectl create namespace ${name}`);
    await this.follow(name);
    return name;
  }

  /** Puts the changes to the objects of a namespace on the timeline. */
  follow(namespace: string): Promise<void> {
    const informers = followObjects(this.kube, namespace, this.timeline);
    for (const informer of informers) this.#following.use(informer);
    return Promise.all(informers.map(({ synced }) => synced)).then(() => {});
  }

  onFlush(flush: () => void): void {
    this.#flushes.push(flush);
  }

  /** Brings the timeline up to date with all that has happened so far. */
  async flush(): Promise<void> {
    for (const flush of this.#flushes) flush();
    await this.daemon.call("flush");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.abort(new Error("the scenario has ended"));
    await this.#following.disposeAsync();
    await this.owned.disposeAsync();
  }
}
