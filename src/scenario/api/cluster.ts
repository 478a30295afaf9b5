import type { KubeConfig } from "@kubernetes/client-node";
import { Failure } from "../../contract/failure.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import { type Secret, secrets } from "../../kube/core.ts";
import { type Change, Informer, watchUntil } from "../../kube/informer.ts";
import type { Draft, KubeObject, ObjectRef, Resource } from "../../kube/objects.ts";
import { type Finished, type ProcessOptions, runProcess } from "../../process/group.ts";
import { shellCommand } from "../../process/shell.ts";
import { kubectl, kubectlWrite } from "../engine/commands.ts";
import { causeOf, conditionsOf, stateOf } from "../engine/object-state.ts";
import type { Session } from "../engine/session.ts";
import { type WaitOptions, wait } from "../engine/wait.ts";
import { type ApiProxy, startApiProxy } from "./api-proxy/api-proxy.ts";

/** A bare name is in the scenario's namespace. */
export type Name = string | ObjectRef;

export interface SecretOptions {
  name?: string | undefined;
  namespace?: string | undefined;
}

export interface UntilOptions<T> extends WaitOptions {
  /** Returns why the object can no longer get there, which ends the wait. */
  hopeless?: (object: T) => string | undefined;
  /** The function that has to come to run first. The wait ends once its Pod is stuck, as on an image. */
  needsRunning?: string | undefined;
}

const GO_AWAY = "go away";
/** What an operator that has come to rest will not write. A Pod or a deletion may come later, by itself. */
const WRITTEN_IN_A_PASS = ["Function", "Service", "Event"];

/** The cluster as its administrator sees it. */
export class Cluster {
  /** For whatever the methods here do not cover. */
  readonly kube: KubeClient<KubeConfig>;
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
    this.kube = session.kube;
  }

  ref(name: Name): ObjectRef {
    return typeof name === "string" ? { namespace: this.#session.namespace, name } : name;
  }

  /** Another namespace of this scenario's. */
  newNamespace(suffix = "other"): Promise<string> {
    return this.#session.newNamespace(suffix);
  }

  find<T extends KubeObject>(resource: Resource<T>, name: Name): Promise<T | undefined> {
    return this.kube.find(resource, this.ref(name));
  }

  /** Fails the scenario if the object does not exist. */
  async get<T extends KubeObject>(resource: Resource<T>, name: Name): Promise<T> {
    const found = await this.find(resource, name);
    if (!found)
      throw new Failure(`${resource.kind} ${this.ref(name).name} does not exist.`, {
        cause: `${resource.kind} absent`,
      });
    return found;
  }

  list<T extends KubeObject>(resource: Resource<T>, selection: Selection = {}): Promise<T[]> {
    return this.kube.list(resource, { namespace: this.#session.namespace, ...selection });
  }

  create<T extends KubeObject>(resource: Resource<T>, draft: NoInfer<Draft<T>>): Promise<T> {
    const { name, generateName, namespace = this.#session.namespace } = draft.metadata;
    const placed = { ...draft, metadata: { ...draft.metadata, namespace } };
    this.#session.record.step(
      `Create ${resource.kind} ${name ?? generateName}`,
      kubectlWrite("create", resource, placed),
    );
    return this.kube.create(resource, placed);
  }

  /** A JSON merge patch. */
  patch<T extends KubeObject>(resource: Resource<T>, name: Name, patch: object): Promise<T> {
    const command = kubectl("patch", resource, this.ref(name), "--type=merge", "--patch", JSON.stringify(patch));
    this.#session.record.step(`Change ${resource.kind} ${this.ref(name).name}`, command);
    return this.kube.patch(resource, this.ref(name), patch);
  }

  /** Asks for the deletion. `gone` waits for it. */
  async delete(resource: Resource, name: Name): Promise<void> {
    this.#session.record.step(
      `Delete ${resource.kind} ${this.ref(name).name}`,
      kubectl("delete", resource, this.ref(name)),
    );
    await this.kube.delete(resource, this.ref(name));
  }

  /** Creates a Secret, or replaces the content of the one that has the name. Resolves with the name. */
  async putSecret(
    stringData: Record<string, string>,
    options: SecretOptions & { type?: string } = {},
  ): Promise<string> {
    const { name = this.#session.names.next("secret"), namespace = this.#session.namespace, type = "Opaque" } = options;
    const existing = await this.kube.find(secrets, { namespace, name });
    const draft: Draft<Secret> = {
      metadata: { ...existing?.metadata, namespace, name, resourceVersion: undefined },
      type,
      stringData,
    };
    const command = kubectlWrite(existing ? "replace" : "create", secrets, { ...draft, metadata: { namespace, name } });
    this.#session.record.step(`${existing ? "Change" : "Create"} Secret ${name}`, command);
    await (existing ? this.kube.replace(secrets, draft) : this.kube.create(secrets, draft));
    return name;
  }

  /** Waits until the object exists and passes the test. `wanted` completes "Service hello did not ...". */
  until<T extends KubeObject>(
    resource: Resource<T>,
    name: Name,
    wanted: string,
    test: (object: T) => unknown,
    options: UntilOptions<T> = {},
  ): Promise<T> {
    return this.#watch(resource, name, wanted, options, (object) => (object && test(object) ? object : undefined));
  }

  async gone(resource: Resource, name: Name, options: WaitOptions = {}): Promise<void> {
    await this.#watch(resource, name, GO_AWAY, options, (object) => !object || undefined);
  }

  /** Waits until the objects of a kind pass the test together. `wanted` completes "Did not see ...". */
  untilList<T extends KubeObject>(
    resource: Resource<T>,
    wanted: string,
    test: (objects: T[]) => unknown,
    { silenceSeconds, ...selection }: Selection & WaitOptions = {},
  ): Promise<T[]> {
    let last: T[] = [];
    const description = {
      headline: () => `Did not see ${wanted}.`,
      cause: () => `${resource.kind} ${[...new Set(last.map(conditionsOf))].sort().join("; ") || "absent"}`,
      outlastsRest: !WRITTEN_IN_A_PASS.includes(resource.kind),
      wanted,
      seen: () =>
        last.map((object) => `${object.metadata.name}: ${stateOf(object)}`).join("\n") || `no ${resource.kind}`,
      silenceSeconds,
    };
    return wait(this.#session, description, async (signal) => {
      let changed = (): void => {};
      const options = { namespace: this.#session.namespace, ...selection, onChange: () => changed() };
      await using informer = new Informer(this.kube, resource, options);
      await informer.synced;
      signal.addEventListener("abort", () => changed());
      for (last = informer.list(); !test(last); last = informer.list()) {
        signal.throwIfAborted();
        await new Promise<void>((resolve) => (changed = resolve));
      }
      return last;
    });
  }

  /** Every change so far to the scenario's objects of a kind that its record follows. */
  history<T extends KubeObject>(resource: Resource<T>): Change<T>[] {
    return this.#session.record.changes(resource);
  }

  /** Runs kubectl in the scenario's namespace, whatever its exit code. */
  kubectl(args: string[], { env, input }: Partial<Pick<ProcessOptions, "env" | "input">> = {}): Promise<Finished> {
    const { run, dir, namespace, signal, record } = this.#session;
    const command = shellCommand(["kubectl", ...args]);
    record.step(command, command);
    const whole = { ...run.subjects.baseEnv, HOME: dir, KUBECONFIG: run.environment.kubeconfig, ...env };
    return runProcess("kubectl", ["--namespace", namespace, ...args], { env: whole, input, signal });
  }

  /** A proxy in front of the API server, for the rest of the scenario. The answers that it makes up enter the record. */
  async proxy(): Promise<ApiProxy> {
    const { owned, record, names, activity } = this.#session;
    const proxy = await startApiProxy(this.kube, {
      onInjected: ({ verb, resource, namespace = "", name, status }) => {
        const request = { scope: namespace, user: "proxy", verb, group: "", resource, name, status, fault: "status" };
        record.add({ source: "api", time: Date.now(), ...request });
      },
      onChanged: () => activity.stepped(),
    });
    names.name(proxy.host, "api-proxy");
    return owned.use(proxy);
  }

  /** Needs `env:api-restart` and `operator: "alone"`. */
  async restartApiServer(): Promise<void> {
    this.#session.record.step("Restart the API server");
    await this.#session.daemon.call("restartApiServer");
  }

  #watch<T extends KubeObject, R>(
    resource: Resource<T>,
    name: Name,
    wanted: string,
    { silenceSeconds, hopeless, needsRunning }: UntilOptions<T>,
    decide: (object: T | undefined) => R | undefined,
  ): Promise<R> {
    const ref = this.ref(name);
    let last: T | undefined;
    const description = {
      headline: () => `${resource.kind} ${ref.name} did not ${wanted}${causeOf(last)}`,
      cause: () => `${resource.kind} ${conditionsOf(last)}`,
      step: `${ref.name} ${wanted}`,
      wanted,
      seen: () => stateOf(last),
      needsRunning,
      outlastsRest: wanted === GO_AWAY || !WRITTEN_IN_A_PASS.includes(resource.kind),
      silenceSeconds,
    };
    return wait(this.#session, description, (signal, giveUp) => {
      const check = (object: T | undefined): R | undefined => {
        last = object;
        const result = decide(object);
        const why = result === undefined && object && hopeless?.(object);
        if (why) giveUp(why);
        return result;
      };
      return watchUntil(this.kube, resource, ref, check, signal);
    });
  }
}
