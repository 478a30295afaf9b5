import { mkdtemp } from "node:fs/promises";
import { delimiter, join } from "node:path";
import PQueue from "p-queue";
import type { Failure } from "../contract/failure.ts";
import { FUNCTION_CRD, fieldsOf } from "../contract/function-api.ts";
import { type Environment, environmentTraits, type Progress } from "../environments/environment.ts";
import type { OperatorOutput } from "../environments/services.ts";
import type { KubeClient } from "../kube/client.ts";
import { customResourceDefinitions } from "../kube/core.ts";
import { revocableAccess } from "../kube/kubeconfig.ts";
import { proxyVariables } from "../net/proxy.ts";
import type { Env } from "../process/group.ts";
import { UsageError } from "../util/errors.ts";
import { removeTree } from "../util/remove.ts";
import { ClusterObjects } from "./cluster-objects.ts";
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

interface SharedOperator extends AsyncDisposable, Partial<OperatorDirs> {
  flush(): void | Promise<void>;
}

/** The subjects that are installed in an environment, and the operator that scenarios share. */
export class Installation implements AsyncDisposable {
  subjects: Subjects | undefined;
  readonly #options: InstallationOptions;
  readonly #objects: ClusterObjects;
  /** Installing, starting and stopping never overlap. */
  readonly #steps = new PQueue({ concurrency: 1 });
  #operator: SharedOperator | undefined;
  #startFailure: unknown;
  #resident: FetchedChoice | undefined;
  #installed: FetchedChoice | undefined;
  /** The directories of earlier subjects, which go once no operator that was started from them runs. */
  #earlier: string[] = [];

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
      // The next run installs its subjects afresh, and reports anything that is wrong.
      this.#steps.add(endScenarios).catch(() => {});
      this.#steps.add(() => this.#restore()).catch(() => {});
    });
    return installing;
  }

  setOperator(running: boolean): Promise<void> {
    return this.#steps.add(() => (running ? this.#start() : this.#stop()));
  }

  /** Those of the shared operator, where it is a process. */
  get operatorDirs(): Partial<OperatorDirs> {
    const { homeDir, tempDir, cloneDir } = this.#operator ?? {};
    return { homeDir, tempDir, cloneDir };
  }

  async flush(): Promise<void> {
    await this.#operator?.flush();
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

  async #install(prepared: Prepared): Promise<Subjects> {
    const { environment, kube, signal } = this.#options;
    const { info } = environment;
    const [referenceImage, fields] = await Promise.all([
      needsReferenceImage(prepared)
        ? pushReferenceImage(environment.system, info, prepared.referenceDir, signal)
        : undefined,
      prepared.manifest?.fields ?? installedFields(kube),
      provideFuncUtil(environment, prepared),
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
    const account = { namespace: manifest.namespace, name: manifest.serviceAccount };
    for (const binding of bindingsOf(manifest)) {
      await awaitRight(kube, account, rulesOf(manifest, binding), binding.metadata.namespace, signal);
    }
    const { image, env } = subjects.operator;
    if (image) {
      this.#operator = await progress("Starting the operator's pod", () =>
        startOperatorPod({ kube, environment, manifest, image, env, onOutput, onDown, signal }),
      );
      return;
    }

    const dir = await mkdtemp(join(this.#options.dir, "operator-"));
    this.#earlier.push(dir);
    const { access, revoke } = await revocableAccess(kube, account);
    const operator = await startOperatorProcess({
      subjects,
      dir,
      access,
      env: { SYSTEM_NAMESPACE: manifest.namespace },
      patience: environment.info.patience * patienceFactor(this.#options.env),
      onOutput,
      signal,
    }).catch(async (error) => {
      await revoke();
      throw error;
    });
    const revoked = operator.exited.then(revoke);
    const shared = { ...operator, [Symbol.asyncDispose]: () => operator.stop().then(() => revoked) };
    // Set before its exit is listened for, so that an exit just after its start is not taken for another's.
    this.#operator = shared;
    void operator.exited.then((exit) => {
      if (this.#operator !== shared) return;
      // The next scenario gets a new one, as a kubelet would provide.
      this.#operator = undefined;
      const clash = operator.portClash();
      if (clash) this.#options.onFailure(clash);
      else onDown(operator.downfall(exit));
    });
  }
}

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
