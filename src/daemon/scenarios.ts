import type { Failure } from "../contract/failure.ts";
import type { EnvironmentInfo } from "../environments/environment.ts";
import type { ApiRequest, Observation, OperatorOutput } from "../environments/services.ts";
import type { KubeClient } from "../kube/client.ts";
import { whileIdle } from "../process/cpu.ts";
import type { Installation, RunningOperator } from "../subjects/installation.ts";
import type { OperatorDirs } from "../subjects/operator-process.ts";
import { unusedRights } from "../subjects/rights.ts";
import { createNamespace, type Removal, removeNamespace } from "./namespaces.ts";
import { toWire } from "./rpc.ts";
import { type Mode, Scheduler, type Size, type Turn } from "./scheduler.ts";
import type { Peer } from "./server.ts";

interface Active {
  peer: Peer;
  mode: Mode;
  turn: Turn;
  namespaces: string[];
  /** In place of the shared one, where each scenario gets its own. It may still be starting. */
  operator?: Promise<RunningOperator>;
  ending?: Promise<void>;
}

/** Whoever waited for its start has been told if that failed. */
async function stop(operator: Promise<RunningOperator> | undefined): Promise<void> {
  await using _started = await operator?.catch(() => undefined);
}

/** The scenarios that are running: their turns, their namespaces, and which of them each observation concerns. */
export class Scenarios implements AsyncDisposable {
  readonly #environment: EnvironmentInfo;
  readonly #kube: KubeClient;
  readonly #installation: Installation;
  readonly #removal: Removal;
  readonly #scheduler: Scheduler;
  readonly #active = new Map<string, Active>();
  /** The scenario of each namespace, also after it has ended. */
  readonly #owners = new Map<string, string>();
  readonly #operatorRequests = new Map<string, ApiRequest>();
  /** An operator that was installed by someone else has no manifest here, and is known by what it writes. */
  readonly #statusWriters = new Set<string>();
  readonly #ownOperators = new Set<RunningOperator>();
  /** Present while any scenario runs. */
  #stretching: Disposable | undefined;
  #aborted: Error | undefined;

  constructor(environment: EnvironmentInfo, kube: KubeClient, installation: Installation, removal: Removal) {
    this.#removal = removal;
    this.#environment = environment;
    this.#kube = kube;
    this.#installation = installation;
    this.#scheduler = new Scheduler(environment.capacity);
  }

  startRun(): void {
    this.#aborted = undefined;
    if (this.#active.size === 0) this.#owners.clear();
  }

  abort(message: string): void {
    this.#aborted = new Error(message);
    this.#scheduler.refuseWaiting(this.#aborted);
    this.#installation.abortStarts(this.#aborted);
  }

  async begin(peer: Peer, scenario: string, mode: Mode, size?: Size): Promise<Partial<OperatorDirs>> {
    if (this.#aborted) throw this.#aborted;
    let gone = false;
    const closed = peer.closed.then(() => (gone = true));
    const { operatorPerScenario, features } = this.#installation.subjects ?? {};
    const getsOwn = mode === "shared" && operatorPerScenario;
    const ownMode = features?.present.includes("operator:watch-namespace") ? "own" : "alone";
    const turn = await this.#scheduler.acquire(getsOwn ? ownMode : mode, size);
    if (gone) {
      turn.release();
      return {};
    }
    const active: Active = { peer, mode, turn, namespaces: [] };
    this.#active.set(scenario, active);
    this.#stretching ??= this.#stretchWhileIdle();
    // If this fails, the environment's own removal still takes what is left.
    closed.then(() => this.end(scenario)).catch(() => {});
    if (mode !== "none") await this.#installation.setOperator(mode === "shared" && !getsOwn);
    await this.addNamespace(scenario, scenario);
    const operator = mode === "shared" ? await (active.operator ?? this.#installation.operator) : undefined;
    return { homeDir: operator?.homeDir, tempDir: operator?.tempDir, cloneDir: operator?.cloneDir };
  }

  async addNamespace(scenario: string, namespace: string): Promise<void> {
    const active = this.#active.get(scenario);
    if (!active || active.ending) throw new Error(`scenario ${scenario} has ended`);
    this.#owners.set(namespace, scenario);
    if (active.mode === "shared" && this.#installation.subjects?.operatorPerScenario) {
      active.operator = this.#restartOperator(scenario, active.operator);
      await active.operator;
      if (active.ending) throw new Error(`scenario ${scenario} has ended`);
    }
    await createNamespace(this.#kube, this.#environment, namespace, () => active.namespaces.push(namespace));
  }

  relax(scenario: string): void {
    this.#active.get(scenario)?.turn.relax();
  }

  async end(scenario: string): Promise<void> {
    const active = this.#active.get(scenario);
    if (!active) return;
    // The operator goes first, since what it would do about the removal is no part of the scenario.
    active.ending ??= stop(active.operator)
      .then(() => Promise.all(active.namespaces.map((name) => removeNamespace(this.#kube, name, this.#removal))))
      .then(() => {})
      .finally(() => {
        this.#active.delete(scenario);
        active.turn.release();
        if (this.#active.size > 0) return;
        this.#stretching?.[Symbol.dispose]();
        this.#stretching = undefined;
      });
    await active.ending;
  }

  async endAll(): Promise<void> {
    this.abort("the run has ended");
    await Promise.allSettled([...this.#active.keys()].map((scenario) => this.end(scenario)));
  }

  /** Passes on what the operators that run here have done so far. */
  async flush(): Promise<void> {
    await this.#installation.operator?.flush();
    await Promise.all([...this.#ownOperators].map((operator) => operator.flush()));
  }

  route(observation: Observation): void {
    if (observation.source === "operator" || observation.source === "call" || observation.source === "exit") {
      this.#routeOutput(observation);
      return;
    }
    if (observation.source === "api" && observation.resource === "functions/status")
      this.#statusWriters.add(observation.user);
    if (observation.source === "api" && this.#isOperator(observation.user)) {
      const { verb, group, resource } = observation;
      this.#operatorRequests.set(`${verb} ${group} ${resource}`, observation);
    }
    if (observation.source === "api") {
      const { fillsCache } = observation;
      delete observation.fillsCache;
      // A shared operator fills its caches for the whole cluster, which no scenario sees.
      if (fillsCache && this.#standsForShared(observation.user)) return;
    }
    for (const scenario of this.#concerned(observation)) {
      this.#active.get(scenario)?.peer.notify({ type: "happened", scenario, observation });
    }
  }

  /** An operator that is left running for the next run still depends on the lists and watches that it began with. */
  forgetOperator(): void {
    this.#operatorRequests.clear();
  }

  operatorDown(failure: Failure, scenarios = this.#sharing()): void {
    for (const scenario of scenarios) {
      this.#active.get(scenario)?.peer.notify({ type: "operator-down", scenario, failure: toWire(failure) });
    }
  }

  unusedRights(): string[] | undefined {
    const manifest = this.#installation.subjects?.operator.manifest;
    if (!manifest || !this.#environment.features.includes("env:audit-log")) return undefined;
    return unusedRights(manifest, [...this.#operatorRequests.values()]);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.endAll();
  }

  #stretchWhileIdle(): Disposable | undefined {
    const { idleCapacity } = this.#environment;
    if (!idleCapacity) return undefined;
    return whileIdle(() => {
      // One that has no namespace yet is waiting for the operator, and has all its work before it.
      const haveBegun = [...this.#active.values()].every(({ namespaces }) => namespaces.length > 0);
      if (haveBegun) this.#scheduler.stretch(idleCapacity);
    });
  }

  /** An operator learns at its start which namespaces to watch, so a further one takes a new operator. */
  async #restartOperator(scenario: string, earlier: Active["operator"]): Promise<RunningOperator> {
    const watched = [...this.#owners].flatMap(([name, owner]) => (owner === scenario ? name : []));
    await stop(earlier);
    let isStarted = false;
    const operator = await this.#installation.startOperatorFor(scenario, watched, {
      // No scenario hears a shared operator start.
      onOutput: (output) => isStarted && this.#routeOutput(output, [scenario]),
      onDown: (failure) => this.operatorDown(failure, [scenario]),
    });
    isStarted = true;
    this.#ownOperators.add(operator);
    const dispose = async (): Promise<void> => {
      isStarted = false;
      this.#ownOperators.delete(operator);
      await operator[Symbol.asyncDispose]();
    };
    return { ...operator, [Symbol.asyncDispose]: dispose };
  }

  #standsForShared(user: string): boolean {
    const { operatorPerScenario, operator } = this.#installation.subjects ?? {};
    const { namespace, serviceAccount } = operator?.manifest ?? {};
    return Boolean(operatorPerScenario) && user === `system:serviceaccount:${namespace}:${serviceAccount}`;
  }

  #routeOutput(output: OperatorOutput, listeners = this.#sharing()): void {
    const text = output.source === "operator" ? output.text : output.args.join(" ");
    const named = [...this.#active].filter(([, { namespaces }]) => namespaces.some((name) => text.includes(name)));
    for (const [scenario, { peer }] of named) peer.notify({ type: "happened", scenario, observation: output });
    if (named.length > 0 || [...this.#owners.keys()].some((name) => text.includes(name))) return;
    for (const scenario of listeners) this.#active.get(scenario)?.peer.notify({ type: "overheard", scenario, output });
  }

  #concerned(observation: Exclude<Observation, OperatorOutput>): string[] {
    // A scenario answers for its own accounts, wherever they act.
    const actor = observation.source === "api" ? this.#owners.get(observation.user.split(":")[2] ?? "") : undefined;
    const owner = actor ?? this.#owners.get(observation.scope);
    if (owner) return [owner];
    // What the shared operator does outside any scenario cannot be pinned on one, so all of them see it.
    if (observation.source !== "api" || !this.#isOperator(observation.user)) return [];
    const isAtHome = observation.scope === observation.user.split(":")[2];
    const isIdle =
      ["get", "list", "watch"].includes(observation.verb) || (isAtHome && observation.resource === "leases");
    return observation.status === 403 || !isIdle ? this.#sharing() : [];
  }

  #sharing(): string[] {
    return [...this.#active].filter(([, { mode }]) => mode === "shared").map(([scenario]) => scenario);
  }

  // Scenarios' own operators use the same account name in another namespace.
  #isOperator(user: string): boolean {
    const account = this.#installation.subjects?.operator.manifest?.serviceAccount;
    return account === undefined ? this.#statusWriters.has(user) : user.endsWith(`:${account}`);
  }
}
