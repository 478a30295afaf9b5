import { mkdir, mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { workDirFor } from "../environments/directories.ts";
import type { Environment, Progress } from "../environments/environment.ts";
import { startEnvironment } from "../environments/index.ts";
import { defaultCacheDir } from "../environments/tools/index.ts";
import { KubeClient } from "../kube/client.ts";
import type { Env } from "../process/group.ts";
import { Installation } from "../subjects/installation.ts";
import { UsageError } from "../util/errors.ts";
import { type DiskWatch, watchDisk } from "./disk.ts";
import { openPlayground } from "./playground.ts";
import { Preparations } from "./preparations.ts";
import type { DaemonAddress, DaemonApi, DaemonLaunch } from "./protocol.ts";
import { claim, DIR_PREFIX, removeDirectories } from "./records.ts";
import { Scenarios } from "./scenarios.ts";
import { addressIn, type DaemonServer, type Peer, serve } from "./server.ts";

interface Started {
  environment: Environment;
  installation: Installation;
  scenarios: Scenarios;
  dir: string;
  exports: Record<string, string>;
}

/** Owns one environment with the subjects installed in it, and serves both to commands and scenarios. */
export class Daemon {
  /** True once the environment is up and is meant to outlive the command that started it. */
  kept = false;
  readonly #launch: DaemonLaunch;
  readonly #env: Env;
  readonly #stop = new AbortController();
  readonly #owned = new AsyncDisposableStack();
  readonly #underWay = new Set<string>();
  #server: DaemonServer | undefined;
  #disk: DiskWatch | undefined;
  #preparations!: Preparations;
  #started!: Promise<Started>;
  #scenarios: Scenarios | undefined;
  /** The run that has the subjects. */
  #holder: Peer | undefined;
  #closed: Promise<void> | undefined;
  #failure: string | undefined;

  constructor(launch: DaemonLaunch, env: Env) {
    this.#launch = launch;
    this.#env = env;
  }

  /** Takes the name and begins to start the environment. `leave` ends this process. */
  async open(leave: () => void): Promise<DaemonAddress> {
    const { name, kind, keep } = this.#launch;
    const dir = await realpath(await mkdtemp(join(await workDirFor(tmpdir()), DIR_PREFIX)));
    let address: DaemonAddress | undefined;
    try {
      address = await addressIn(dir);
      this.#server = await serve(address, (peer) => this.#apiFor(peer, leave));
      this.#owned.use(await claim(defaultCacheDir(this.#env), { ...address, name, kind, keep, dir }));
    } finally {
      this.#owned.defer(() => removeDirectories({ ...address, dir }));
    }
    this.#disk = this.#owned.use(watchDisk(dir, (message) => this.fail(message)));
    this.#preparations = this.#owned.use(new Preparations(dir, this.#env, this.#stop.signal));
    this.#started = this.#start(dir, this.#preparations).catch((error) => {
      this.#requireSound();
      throw error;
    });
    // Callers of `status` are told.
    this.#started.catch(() => {});
    return address;
  }

  fail(message: string): void {
    if (this.#closed || this.#failure) return;
    this.#failure = message;
    this.#scenarios?.abort(this.#failure);
    this.#server?.broadcast({ type: "aborted", message: this.#failure });
  }

  close(): Promise<void> {
    this.#closed ??= (async () => {
      this.#stop.abort(new Error("the environment was shut down"));
      this.#scenarios?.abort("the environment was shut down");
      await this.#started?.catch(() => {});
      await this.#owned.disposeAsync();
    })();
    return this.#closed;
  }

  async #start(dir: string, preparations: Preparations): Promise<Started> {
    const { name, kind, keep, operatorInstalled } = this.#launch;
    const common = { env: this.#env, progress: this.#progress, signal: this.#stop.signal };
    const resident = keep ? preparations.begin({ operatorInstalled }) : undefined;
    await mkdir(join(dir, "environment"));
    const environment = this.#owned.use(
      await startEnvironment(kind, {
        ...common,
        name,
        crds: preparations.firstCrds,
        dir: join(dir, "environment"),
        cacheDir: defaultCacheDir(this.#env),
        observe: (observation) => this.#scenarios?.route(observation),
      }),
    );
    const failed = (error: Error): void => {
      this.#disk?.check();
      this.fail(`the environment failed: ${error.message}`);
    };
    void environment.failure.then(failed);

    const kube = this.#owned.use(KubeClient.fromFile(environment.info.kubeconfig));
    const installation = this.#owned.use(
      new Installation({
        ...common,
        environment,
        kube,
        dir,
        prepare: (choice) => preparations.begin(choice),
        onOutput: (output) => this.#scenarios?.route(output),
        onDown: (failure) => {
          this.#disk?.check();
          this.#scenarios?.operatorDown(failure);
        },
        onFailure: failed,
        onReplaced: () => this.#scenarios?.forgetOperator(),
      }),
    );
    const removal = { sweep: keep || kind !== "embedded" };
    const scenarios = this.#owned.use(new Scenarios(environment.info, kube, installation, removal));
    this.#scenarios = scenarios;

    // A kept environment is for people too, so it has an operator running and somewhere to push.
    const exports = resident
      ? await openPlayground(environment, await installation.keep(await resident), dir, this.#env)
      : {};
    this.kept = keep;
    return { environment, installation, scenarios, dir, exports };
  }

  /** Throws if the environment is broken, for then no subject can be blamed for what went wrong. */
  #requireSound(): void {
    this.#disk?.check();
    if (this.#failure) throw new Error(this.#failure);
  }

  readonly #progress: Progress = async (title, step) => {
    this.#server?.broadcast({ type: "progress", title, state: "started" });
    this.#underWay.add(title);
    let state: "done" | "failed" = "failed";
    try {
      const result = await step();
      state = "done";
      return result;
    } finally {
      this.#underWay.delete(title);
      this.#server?.broadcast({ type: "progress", title, state });
    }
  };

  #apiFor(peer: Peer, leave: () => void): DaemonApi {
    const up = async (): Promise<Started> => {
      const started = await this.#started;
      this.#requireSound();
      return started;
    };
    let release = (): void => {};
    const left = Promise.race([peer.closed, new Promise<void>((resolve) => (release = resolve))]);
    const registry = async (): Promise<Environment["registry"]> => (await up()).environment.registry;
    const git = async (): Promise<Environment["git"]> => (await up()).environment.git;
    return {
      status: async () => {
        // The first steps may have begun before the caller was connected.
        for (const title of this.#underWay) peer.notify({ type: "progress", title, state: "started" });
        const { environment, dir, exports } = await this.#started;
        return { environment: environment.info, dir, exports, failure: this.#failure };
      },
      useSubjects: async (choice) => {
        if (this.#holder) throw new UsageError("another run is using this environment");
        this.#holder = peer;
        void left.then(() => (this.#holder = undefined));
        // The environment may still be starting.
        const prepared = this.#preparations.begin(choice);
        const { installation, scenarios } = await up();
        const subjects = await installation.lend(prepared, left, () => scenarios.endAll()).finally(up);
        scenarios.startRun();
        return subjects;
      },
      standBy: async (choice) => (await up()).installation.standBy(await this.#preparations.begin(choice)),
      stopOperator: async () => (await up()).installation.setOperator(false),
      switchTo: async (choice) => (await up()).installation.switchTo(choice).finally(up),
      releaseSubjects: async () => release(),
      begin: async (scenario, mode, size) => (await up()).scenarios.begin(peer, scenario, mode, size).finally(up),
      addNamespace: async (scenario, namespace) => (await up()).scenarios.addNamespace(scenario, namespace),
      relax: async (scenario) => (await up()).scenarios.relax(scenario),
      pause: async (text) => this.#holder?.pause(text),
      end: async (scenario) => (await this.#started).scenarios.end(scenario),
      flush: async () => {
        const { environment, scenarios } = await up();
        await Promise.all([environment.flush(), scenarios.flush()]);
      },
      restartApiServer: async () => (await up()).environment.restartApiServer?.(),
      unusedRights: async () => (await up()).scenarios.unusedRights(),
      abort: async (message) => {
        if (this.#holder !== peer) return;
        this.#scenarios?.abort(message);
        this.#server?.broadcast({ type: "aborted", message });
      },
      shutDown: async () => {
        // The caller gets its answer before this process ends.
        void peer.closed.then(leave);
        await this.close();
      },
      "registry.createProject": async (...args) => (await registry()).createProject(...args),
      "registry.addAccount": async (...args) => (await registry()).addAccount(...args),
      "registry.revokeAccount": async (...args) => (await registry()).revokeAccount(...args),
      "registry.setFaults": async (...args) => (await registry()).setFaults(...args),
      "registry.removeProject": async (...args) => (await registry()).removeProject(...args),
      "git.createRepository": async (...args) => (await git()).createRepository(...args),
      "git.addAccount": async (...args) => (await git()).addAccount(...args),
      "git.revokeAccount": async (...args) => (await git()).revokeAccount(...args),
      "git.setFaults": async (...args) => (await git()).setFaults(...args),
      "git.removeRepository": async (...args) => (await git()).removeRepository(...args),
    };
  }
}
