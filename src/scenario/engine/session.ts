import { setMaxListeners } from "node:events";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node";
import { AsyncDisposableStack, DisposableStack } from "@whatwg-node/disposablestack";
import { Failure } from "../../contract/failure.ts";
import type { DaemonClient } from "../../daemon/client.ts";
import type { Notice } from "../../daemon/protocol.ts";
import { fromWire } from "../../daemon/rpc.ts";
import type { Mode, Size } from "../../daemon/scheduler.ts";
import type { KubeClient } from "../../kube/client.ts";
import { type KnativeService, knativeServices } from "../../kube/knative.ts";
import type { Entry, LeftFiles } from "../../record/entries.ts";
import { Names } from "../../record/names.ts";
import { ScenarioRecord } from "../../record/record.ts";
import { countingFor } from "../../subjects/counting.ts";
import type { OperatorDirs } from "../../subjects/operator-process.ts";
import { isDebugged } from "../../subjects/patience.ts";
import { Activity } from "./activity.ts";
import type { Connection, RunContext } from "./connection.ts";
import type { Follower } from "./follow.ts";

/** A directory that a subject may write to. The record lists it when the scenario ends. */
export interface Workplace extends Pick<LeftFiles, "owner" | "place" | "dir"> {
  leaveOut?: string[];
  /** Other scenarios' files are there too. */
  isShared?: boolean;
}

/** The state that one scenario's fixtures share. */
export class Session implements AsyncDisposable {
  readonly run: RunContext;
  readonly daemon: DaemonClient;
  readonly kube: KubeClient<KubeConfig>;
  readonly namespace: string;
  readonly namespaces: string[];
  readonly dir: string;
  /** The run's directory and the namespace, which a build may write into its files. */
  readonly madeAnew: string[];
  readonly record = new ScenarioRecord();
  readonly names = new Names();
  readonly activity = new Activity(this.record);
  readonly workplaces = new Set<Workplace>();
  /** The credentials in files that appeared while the CLI ran, by the keys of `heldIn`. */
  readonly writtenByCli = new Set<string>();
  /** Undone in reverse order when the scenario ends. */
  readonly owned = new AsyncDisposableStack();
  /** When it got its turn. */
  startedAt = Date.now();
  readonly #follower: Follower;
  readonly #following = new DisposableStack();
  readonly #abort = new AbortController();
  readonly #flushes: (() => void)[] = [];

  constructor({ run, daemon, kube, follower }: Connection, namespace: string) {
    this.run = { ...run, subjects: countingFor(run.subjects, namespace) };
    this.daemon = daemon;
    this.kube = kube;
    this.#follower = follower;
    this.namespace = namespace;
    this.namespaces = [namespace];
    this.dir = join(run.dir, namespace);
    this.madeAnew = [dirname(run.dir), namespace];
    // Every request and process of the scenario listens to it.
    setMaxListeners(0, this.signal);
    this.#following.use(daemon.listen((notice) => this.#hear(notice)));
    this.record.listen((entry) => this.#nameAddress(entry));
    this.names.name(namespace, "namespace");
    this.names.name(this.dir, "dir");
    this.names.name(dirname(run.dir), "run");
    this.names.name(URL.parse(kube.current.cluster?.server ?? "")?.host, "api-server");
    this.names.standIn(`${this.dir}/`, "./");
    this.names.standIn(namespace, "demo");
  }

  /** Aborted, with the cause, when the scenario cannot go on or has ended. */
  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  abort(cause: Error): void {
    this.#abort.abort(cause);
  }

  /** Waits for the scenario's turn and its namespace. Its deadline runs until the result is disposed of. */
  async begin(
    mode: Mode,
    { weight, minutes, rank = 0 }: Size & { weight: number; minutes: number },
  ): Promise<Disposable> {
    const dirs = await this.daemon.call("begin", this.namespace, mode, { weight, minutes, rank }).finally(() => {
      this.startedAt = Date.now();
    });
    await this.#follow(this.namespace);
    this.addOperatorDirs(dirs, { isShared: true });
    const late = (): void => {
      const step = `after ${this.record.from("check").at(-1)?.name ?? "its start"}`;
      this.abort(new Failure("The scenario did not finish in time.", { step, cause: "deadline" }));
    };
    // Node takes a longer delay than this for none.
    const ms = Math.min(minutes * this.run.patience * 60_000, 2 ** 31 - 1);
    const timer = isDebugged(this.run.subjects) ? undefined : setTimeout(late, ms);
    return { [Symbol.dispose]: () => clearTimeout(timer) };
  }

  addOperatorDirs(
    { homeDir, tempDir, cloneDir }: Partial<OperatorDirs>,
    { isShared }: { isShared: boolean },
  ): Workplace[] {
    // An operator names its func by its path there.
    this.names.name(tempDir && join(dirname(tempDir), "cli"), "operator-cli");
    const places = [
      ["HOME", homeDir],
      ["TMPDIR", tempDir],
      ["clone directory", cloneDir],
    ] as const;
    return places.flatMap(([place, dir]) => {
      if (dir === undefined) return [];
      // A clone directory may be the machine's own, which every operator uses.
      const workplace: Workplace = { owner: "operator", place, dir, isShared: isShared || !dir.startsWith(this.dir) };
      this.names.name(dir, `operator-${place.replace(" directory", "s").toLowerCase()}`);
      this.workplaces.add(workplace);
      return [workplace];
    });
  }

  async newDirectory(stem: string): Promise<string> {
    const dir = join(this.dir, this.names.next(stem));
    await mkdir(dir, { recursive: true });
    return dir;
  }

  async newNamespace(suffix: string): Promise<string> {
    const name = this.names.next(`${this.namespace}-${suffix}`);
    this.namespaces.push(name);
    await this.daemon.call("addNamespace", this.namespace, name);
    this.record.step(`Create namespace ${name}`, `kubectl create namespace ${name}`);
    await this.#follow(name);
    return name;
  }

  onFlush(flush: () => void): void {
    this.#flushes.push(flush);
  }

  /** Brings the record up to date with all that has happened so far. */
  async flush(): Promise<void> {
    for (const flush of this.#flushes) flush();
    await this.daemon.call("flush");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.abort(new Error("the scenario has ended"));
    this.#following.dispose();
    await this.owned.disposeAsync();
  }

  async #follow(namespace: string): Promise<void> {
    this.#following.use(await this.#follower.follow(namespace, this.record));
  }

  #hear(notice: Notice): void {
    if (notice.type === "aborted") this.abort(new Failure(notice.message, { owner: "machine", kind: "error" }));
    if (!("scenario" in notice) || notice.scenario !== this.namespace) return;
    if (notice.type === "operator-down") this.abort(fromWire(notice.failure));
    else if (notice.type === "happened") this.record.add(notice.observation);
    else {
      const { output } = notice;
      const text = output.source === "operator" ? output.text : output.args.join(" ");
      // Only a credential shows that it is this scenario's. An exit holds its call's arguments, and so follows it.
      if (this.names.credentials.namesIn(text).length > 0) this.record.add(output);
      else if (output.source !== "operator") this.activity.overhear(output);
    }
  }

  /** The environment chooses each function's address. */
  #nameAddress(entry: Entry): void {
    if (entry.source !== "object" || entry.object.apiVersion !== knativeServices.apiVersion) return;
    const { metadata, status } = entry.object as KnativeService;
    const url = URL.parse(status?.url ?? "");
    if (url?.port) this.names.name(url.host, `host-of-${metadata.name}`);
  }
}
