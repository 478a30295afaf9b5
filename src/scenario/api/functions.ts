import { Failure } from "../../contract/failure.ts";
import { type FunctionObject, functions } from "../../contract/function-api.ts";
import { type FunctionIntent, specFor } from "../../contract/function-schemas.ts";
import { type Runtime, type RuntimeName, runtimes, USUAL_RUNTIME } from "../../contract/runtimes.ts";
import { hasStatus } from "../../kube/transport.ts";
import type { Session } from "../engine/session.ts";
import type { Cluster, Name } from "./cluster.ts";
import { type ConditionWanted, FunctionResource } from "./function-resource.ts";
import type { Git, GitRepository, RepositoryOptions } from "./git.ts";
import type { FunctionImageOptions, PushedImage, Registry, RegistryProject } from "./registry.ts";
import { functionSource, type SourceOptions } from "./sources.ts";
import type { Workload, Workloads } from "./workloads.ts";

export interface FunctionOptions extends FunctionIntent {
  /** `hello` by default. */
  name?: string | undefined;
  namespace?: string | undefined;
  annotations?: Record<string, string> | undefined;
}

export interface PublishOptions extends Omit<SourceOptions, "registry"> {
  namespace?: string | undefined;
  git?: RepositoryOptions | undefined;
  /** A project to use, or whether a new one is private. */
  registry?: RegistryProject | { private?: boolean } | undefined;
}

/** A function whose source is in git, with a registry project that its func.yaml names. */
export interface Published {
  name: string;
  namespace: string;
  dir: string | undefined;
  project: RegistryProject;
  repository: GitRepository;
  /** Its Service, which exists once it is deployed. */
  workload: Workload;
  /** The files of another version of it, for `repository.commit`. */
  source(changes: SourceOptions): Record<string, string>;
}

export interface Deployed extends Published, PushedImage {}

/** Functions, in whichever schema the operator has, and the states that scenarios start from. */
export class Functions {
  readonly #session: Session;
  readonly #cluster: Cluster;
  readonly #git: Git;
  readonly #registry: Registry;
  readonly #workloads: Workloads;

  constructor(session: Session, parts: { cluster: Cluster; git: Git; registry: Registry; workloads: Workloads }) {
    this.#session = session;
    this.#cluster = parts.cluster;
    this.#git = parts.git;
    this.#registry = parts.registry;
    this.#workloads = parts.workloads;
  }

  /** What this scenario's functions are written in. */
  get runtime(): Pick<Runtime, "handlerFile"> & { name: RuntimeName } {
    const { runtime: name = USUAL_RUNTIME } = this.#session.run.subjects;
    return { name, handlerFile: runtimes[name].handlerFile };
  }

  /** The files of a function in that runtime. */
  source(options: SourceOptions = {}): Record<string, string> {
    return functionSource({ runtime: this.runtime.name, ...options });
  }

  /** The Function of that name, which need not exist yet. */
  get(name: Name = "hello"): FunctionResource {
    return new FunctionResource(this.#session, this.#cluster, this.#cluster.ref(name));
  }

  /** Whether the installed CRD keeps a field, such as `spec.repository.branch`. */
  keeps(field: string): boolean {
    return this.#session.run.subjects.fields.includes(field);
  }

  spec(intent: FunctionIntent): FunctionObject["spec"] {
    return specFor(intent, this.#session.run.subjects.fields);
  }

  /** Fails the scenario if the CRD refuses it. */
  async create({
    name = "hello",
    namespace = this.#session.namespace,
    annotations,
    ...intent
  }: FunctionOptions): Promise<FunctionResource> {
    try {
      await this.#cluster.create(functions, { metadata: { name, namespace, annotations }, spec: this.spec(intent) });
    } catch (error) {
      throw hasStatus(error, 400, 422)
        ? new Failure(`The Function was refused: ${error.message}`, { cause: error.message })
        : error;
    }
    return this.get({ namespace, name });
  }

  /** Puts a function in git. Nothing is deployed. */
  async published(options: PublishOptions = {}): Promise<Published> {
    const { name = "hello", namespace = this.#session.namespace, dir, registry = {} } = options;
    const project = "prefix" in registry ? registry : await this.#registry.project(registry);
    const source = (changes: SourceOptions): Record<string, string> =>
      this.source({ ...options, registry: project.prefix, ...changes });
    const repository = await this.#git.repository(source({}), options.git);
    return { name, namespace, dir, project, repository, source, workload: this.#workloads.get({ namespace, name }) };
  }

  /** Puts a function in git and runs a ready image of it, without any subject's help. There is no Function yet. */
  async deployed(options: PublishOptions & FunctionImageOptions = {}): Promise<Deployed> {
    const published = await this.published(options);
    const { project, repository, workload, namespace } = published;
    const pushed = await project.pushFunction({ commit: repository.head, ...options });
    const pullSecret = project.private
      ? await project.secret({ namespace, name: `${published.name}-pull` })
      : undefined;
    await this.#workloads.deploy(pushed.pinned, { name: workload.ref, pullSecret });
    return { ...published, ...pushed };
  }

  /** Creates the Function for it, with the Secrets that it needs. To leave a Secret out, pass it as `undefined`. */
  async manage(published: Published, options: Partial<FunctionOptions> = {}): Promise<FunctionResource> {
    const { name, namespace, dir, project, repository } = published;
    const needsLogin = repository.private && !("gitSecret" in options);
    return this.create({
      name,
      namespace,
      dir,
      url: repository.url,
      registry: project.prefix,
      gitSecret: needsLogin ? await repository.secret({ namespace, name: `${name}-git` }) : undefined,
      registrySecret:
        "registrySecret" in options ? undefined : await project.secret({ namespace, name: `${name}-registry` }),
      ...options,
    });
  }

  /** Creates the Function for it as `manage` does, and waits for a condition as `reaches` does. */
  async manageUntil(
    published: Published,
    type: string,
    options: Partial<FunctionOptions> & ConditionWanted = {},
  ): Promise<FunctionObject> {
    const resource = await this.manage(published, options);
    return resource.reaches(type, options);
  }
}
