import { createHash } from "node:crypto";
import { mkdtemp } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import PQueue from "p-queue";
import { type Failure, subjectDown } from "../contract/failure.ts";
import { FUNCTION_CRD, fieldsOf } from "../contract/function-api.ts";
import { type Environment, environmentTraits, type Progress } from "../environments/environment.ts";
import type { OperatorOutput } from "../environments/services.ts";
import type { KubeClient } from "../kube/client.ts";
import { customResourceDefinitions } from "../kube/core.ts";
import { revocableAccess } from "../kube/kubeconfig.ts";
import type { ObjectRef } from "../kube/objects.ts";
import { hasStatus } from "../kube/transport.ts";
import { proxyVariables } from "../net/proxy.ts";
import type { Env } from "../process/group.ts";
import { UsageError } from "../util/errors.ts";
import { removeTree } from "../util/remove.ts";
import { ClusterObjects } from "./cluster-objects.ts";
import { countingFor } from "./counting.ts";
import { describeSubjects, needsReferenceImage } from "./describe.ts";
import { provideFuncUtil } from "./func-util.ts";
import { fitManifest } from "./manifest-fitting.ts";
import { bindingsOf, type OperatorManifest, rulesOf } from "./operator-manifest.ts";
import { startOperatorPod } from "./operator-pod.ts";
import { type OperatorDirs, startOperatorProcess } from "./operator-process.ts";
import { patienceFactor } from "./patience.ts";
import type { Prepared } from "./prepare.ts";
import { pushReferenceImage } from "./reference-image.ts";
import { awaitRight } from "./rights.ts";
import type { FetchedChoice, Subjects } from "./subjects.ts";

export interface InstallationOptions {
  environment: Environment;
  kube: KubeClient;
  dir: string;
  prepare: (choice: FetchedChoice) => Promise<Prepared>;
  env: Env;
  progress: Progress;
  onOutput: (output: OperatorOutput) => void;
  onDown: (failure: Failure) => void;
  /** The operator ended through no fault of its own. */
  onFailure: (error: Error) => void;
  /** What the operator has done so far was done by another than the one that is now installed. */
  onReplaced: () => void;
  signal: AbortSignal;
}

export interface RunningOperator extends AsyncDisposable, Partial<OperatorDirs> {
  flush(): void | Promise<void>;
}

type Listeners = Pick<InstallationOptions, "onOutput" | "onDown">;

/** The subjects that are installed in an environment, and the operator that scenarios share. */
export class Installation implements AsyncDisposable {
  subjects: Subjects | undefined;
  readonly #options: InstallationOptions;
  readonly #objects: ClusterObjects;
  /** Installing, starting and stopping never overlap. */
  readonly #steps = new PQueue({ concurrency: 1 });
  #operator: RunningOperator | undefined;
  #startFailure: unknown;
  #starts = new AbortController();
  #resident: FetchedChoice | undefined;
  #installed: FetchedChoice | undefined;
  /** The directories of earlier subjects, which go once no operator that was started from them runs. */
  #earlier: string[] = [];
  /** The run's subjects and those that may take their place, by the JSON of their choice. */
  readonly #sides = new Map<string, { prepared: Prepared; subjects: Subjects }>();

  constructor(options: InstallationOptions) {
    this.#options = options;
    this.#objects = new ClusterObjects(options.kube, options.environment.info);
  }

  /** Runs these subjects whenever no run has subjects of its own here. */
  async keep(resident: Prepared): Promise<Subjects> {
    this.#resident = resident.choice;
    const subjects = await this.#steps.add(() => this.#use(resident));
    await this.setOperator(true);
    return subjects;
  }

  /** Installs a run's subjects. When the run has `left`, its scenarios are ended and the resident ones come back. */
  async lend(prepared: Promise<Prepared>, left: Promise<void>, endScenarios: () => Promise<void>): Promise<Subjects> {
    const installing = this.#steps.add(() => this.#use(prepared));
    void left.then(() => {
      this.abortStarts(new Error("the run has ended"));
      // The next run installs its subjects afresh, and reports anything that is wrong.
      this.#steps.add(endScenarios).catch(() => {});
      this.#steps.add(() => this.#restore()).catch(() => {});
    });
    return installing;
  }

  /** Gives up on operators that are still starting. Under a debugger nothing else would. */
  abortStarts(reason: Error): void {
    this.#starts.abort(reason);
    this.#starts = new AbortController();
  }

  /** Makes other subjects ready to take the place of the run's, and installs nothing. */
  async standBy(prepared: Prepared): Promise<Subjects> {
    this.#earlier.push(prepared.dir);
    return this.#describe(prepared);
  }

  /** Applies the manifest of the run's subjects, or of some that stand by, and starts their operator. */
  switchTo(choice: FetchedChoice): Promise<void> {
    return this.#steps.add(async () => {
      const { environment, signal, onReplaced } = this.#options;
      const side = this.#sides.get(JSON.stringify(choice));
      if (!side) throw new Error("these subjects do not stand by");
      await this.#stop();
      onReplaced();
      this.subjects = side.subjects;
      this.#installed = this.#startFailure = undefined;
      await provideFuncUtil(environment, side.prepared);
      await this.#objects.replaceWith(side.subjects.operator.manifest?.objects ?? [], signal).catch((error) => {
        if (!hasStatus(error, 400, 422)) throw error;
        throw subjectDown("operator", "not-started", `its manifest was refused: ${error.message}`, "");
      });
      await this.#start();
    });
  }

  setOperator(running: boolean): Promise<void> {
    return this.#steps.add(() => (running ? this.#start() : this.#stop()));
  }

  /** The shared one, while it runs. */
  get operator(): RunningOperator | undefined {
    return this.#operator;
  }

  /** Starts an operator like the shared one, for one scenario alone. The caller ends it. */
  async startOperatorFor(scenario: string, namespaces: string[], listeners: Listeners): Promise<RunningOperator> {
    const { subjects } = this;
    const manifest = subjects?.operator.manifest;
    if (!subjects || !manifest) throw new Error("no operator is installed");
    await this.#awaitRights(manifest);
    // One that replaces an earlier one has the same home. Its path, which it may quote, has no word of the scenario's.
    const dir = join(this.#options.dir, "operators", createHash("sha256").update(scenario).digest("hex").slice(0, 12));
    const env = { WATCH_NAMESPACE: namespaces.join(",") };
    return this.#startProcess(countingFor(subjects, scenario), manifest, { dir, env }, listeners);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#resident = undefined;
    await this.setOperator(false);
    await this.#objects[Symbol.asyncDispose]();
  }

  async #restore(): Promise<void> {
    if (!this.#resident) return;
    if (!isSame(this.#resident, this.#installed) || this.#startFailure)
      await this.#use(this.#options.prepare(this.#resident));
    await this.#start();
  }

  #use(preparing: Prepared | Promise<Prepared>): Promise<Subjects> {
    const { signal, progress } = this.#options;
    return progress("Installing the subjects", async () => {
      signal.throwIfAborted();
      this.#installed = undefined;
      const prepared = await preparing;
      const subjects = await this.#install(prepared);
      this.#installed = prepared.choice;
      return subjects;
    });
  }

  async #describe(prepared: Prepared): Promise<Subjects> {
    const { environment, kube, signal } = this.#options;
    const { info } = environment;
    const [referenceImage, fields] = await Promise.all([
      needsReferenceImage(prepared)
        ? pushReferenceImage(environment.system, info, prepared.referenceDir, signal)
        : undefined,
      prepared.manifest?.fields ?? installedFields(kube),
    ]);
    const subjects = describeSubjects(prepared, {
      info,
      referenceImage,
      fields,
      hasPods: Boolean(environment.provideImage),
    });
    const { manifest, image } = subjects.operator;
    if (manifest) subjects.operator.manifest = await this.#fit(manifest, image !== undefined);
    subjects.baseEnv.PATH = [...info.toolDirs, subjects.baseEnv.PATH].join(delimiter);
    // Only the user's own servers can need the user's certificates, and loading them slows every Node process.
    if (environmentTraits[info.kind].isUsers) Object.assign(subjects.baseEnv, trustSettings(this.#options.env));
    if (!environmentTraits[info.kind].isOffline)
      Object.assign(subjects.baseEnv, proxyVariables(this.#options.env, info.ownHosts));
    this.#sides.set(JSON.stringify(prepared.choice), { prepared, subjects });
    return subjects;
  }

  async #install(prepared: Prepared): Promise<Subjects> {
    const { environment, signal } = this.#options;
    this.#sides.clear();
    const [subjects] = await Promise.all([
      this.#describe(prepared),
      provideFuncUtil(environment, prepared),
      environment.provideToolchains?.(prepared.toolchains.bin),
    ]);

    // The reference operator's settings name its image, whose tag shows any change. Nothing shows that of the user's.
    const { operator, operatorCli, operatorImage, operatorInstalled } = prepared.choice;
    const isUnchanged =
      !(operator || operatorCli || operatorImage) &&
      isSame([subjects.operator, subjects.operatorCli], [this.subjects?.operator, this.subjects?.operatorCli]);
    if (!operatorInstalled && !isUnchanged) {
      await this.#stop();
      this.#options.onReplaced();
    }
    if (!this.#operator) await Promise.all(this.#earlier.splice(0).map(removeTree));
    this.#earlier.push(prepared.dir);
    this.#startFailure = undefined;
    if (subjects.operator.manifest) await this.#objects.replaceWith(subjects.operator.manifest.objects, signal);
    this.subjects = subjects;
    return subjects;
  }

  async #fit(manifest: OperatorManifest, isPod: boolean): Promise<OperatorManifest> {
    const { kube, environment, progress } = this.#options;
    const { objects, omissions } = await fitManifest(manifest, { kube, info: environment.info, isPod });
    for (const omission of omissions) await progress(omission, async () => {});
    return { ...manifest, objects };
  }

  async #start(): Promise<void> {
    if (this.#startFailure) throw this.#startFailure;
    try {
      if (!this.#operator) await this.#launch();
    } catch (error) {
      this.#startFailure = error;
      throw error;
    }
  }

  async #stop(): Promise<void> {
    const operator = this.#operator;
    this.#operator = undefined;
    await operator?.[Symbol.asyncDispose]();
  }

  async #launch(): Promise<void> {
    const { subjects } = this;
    const manifest = subjects?.operator.manifest;
    if (!subjects || !manifest) return;
    const { environment, kube, signal, onOutput, onDown, progress } = this.#options;
    await this.#awaitRights(manifest);
    const { image, env } = subjects.operator;
    if (image) {
      this.#operator = await progress("Starting the operator's pod", () =>
        startOperatorPod({ kube, environment, manifest, image, env, onOutput, onDown, signal }),
      );
      return;
    }
    const fall = (failure: Failure): void => {
      // The next scenario gets a new one, as a kubelet would provide.
      this.#operator = undefined;
      onDown(failure);
    };
    const dir = await mkdtemp(join(this.#options.dir, "operator-"));
    this.#operator = await this.#startProcess(subjects, manifest, { dir, env: {} }, { onOutput, onDown: fall });
  }

  async #awaitRights(manifest: OperatorManifest): Promise<void> {
    const { kube, signal } = this.#options;
    for (const binding of bindingsOf(manifest)) {
      await awaitRight(kube, accountOf(manifest), rulesOf(manifest, binding), binding.metadata.namespace, signal);
    }
  }

  async #startProcess(
    subjects: Subjects,
    manifest: OperatorManifest,
    { dir, env }: { dir: string; env: Record<string, string> },
    { onOutput, onDown }: Listeners,
  ): Promise<RunningOperator> {
    const { environment, kube } = this.#options;
    const signal = AbortSignal.any([this.#options.signal, this.#starts.signal]);
    this.#earlier.push(dir);
    const { access, revoke } = await revocableAccess(kube, accountOf(manifest));
    const operator = await startOperatorProcess({
      subjects,
      dir,
      access,
      env: { SYSTEM_NAMESPACE: manifest.namespace, ...env },
      patience: environment.info.patience * patienceFactor(this.#options.env),
      onOutput,
      signal,
    }).catch(async (error) => {
      await revoke();
      throw error;
    });
    const revoked = operator.exited.then(revoke);
    let isStopped = false;
    void operator.exited.then(async (exit) => {
      // The caller has to have it before it hears of an exit just after the start.
      await setImmediate();
      if (isStopped) return;
      const clash = operator.portClash();
      if (clash) this.#options.onFailure(clash);
      else onDown(operator.downfall(exit));
    });
    const stop = async (): Promise<void> => {
      isStopped = true;
      await (subjects.counting ? operator.windDown() : operator.stop());
      await revoked;
    };
    return { ...operator, [Symbol.asyncDispose]: stop };
  }
}

const accountOf = ({ namespace, serviceAccount }: OperatorManifest): ObjectRef => ({ namespace, name: serviceAccount });

const isSame = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);

async function installedFields(kube: KubeClient): Promise<string[]> {
  const crd = await kube.find(customResourceDefinitions, { name: FUNCTION_CRD });
  if (!crd) throw new UsageError(`--operator-installed was given, but the cluster has no CRD ${FUNCTION_CRD}`);
  return fieldsOf(crd);
}

function trustSettings(env: Env): Env {
  const names = ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"];
  return Object.fromEntries(names.filter((name) => env[name]).map((name) => [name, env[name]]));
}
