import { Failure } from "../../contract/failure.ts";
import { shippedMiddleware, USUAL_RUNTIME } from "../../contract/runtimes.ts";
import { dockerConfig } from "../../environments/services/docker-config.ts";
import type { Account, Fault, Project, ProjectOptions, RegistryRequest } from "../../environments/services.ts";
import { projectClient } from "../../environments/system-project.ts";
import type { RegistryClient } from "../../oci/client.ts";
import { RegistryError } from "../../oci/errors.ts";
import { type Image, pushImage, readImage } from "../../oci/images.ts";
import { type LayerFile, layerFromArchive, layerFromFiles } from "../../oci/layers.ts";
import type { Layer, RunConfig } from "../../oci/model.ts";
import { packagePath } from "../../util/package-root.ts";
import { imageCommands } from "../engine/commands.ts";
import type { Session } from "../engine/session.ts";
import type { Cluster, SecretOptions } from "./cluster.ts";
import { GatewayView } from "./gateway.ts";
import { buildOutdated } from "./outdated-image.ts";
import { fixtureText, nodeFunction } from "./sources.ts";

export interface FunctionImageOptions {
  name?: string | undefined;
  tag?: string | undefined;
  reply?: string | undefined;
  /** The `middleware-version` label: the operator's latest by default, and none for "". */
  middleware?: string | undefined;
  /** Runs that version of the runtime's middleware. Otherwise a plain Node server, which starts much faster, only has the label. */
  realMiddleware?: boolean | undefined;
  /** For the revision label. */
  commit?: string | undefined;
  /** The revision label says that the work tree had changes. */
  dirty?: boolean | undefined;
  /** More files for the function's directory, or other ones. */
  files?: Record<string, string> | undefined;
}

export interface ImageParts {
  files?: Record<string, LayerFile>;
  layers?: Layer[];
  config?: RunConfig;
  /** Which of the environment's images it is built on. `node` by default. */
  base?: "node" | "tools";
}

export interface PushedImage {
  /** By tag. */
  image: string;
  /** By digest. */
  pinned: string;
  digest: string;
}

export function middlewareLayer(version: string): Promise<Layer> {
  if (!Object.values(shippedMiddleware).includes(version)) throw new Error(`faas-js-runtime ${version} is not shipped`);
  return layerFromArchive(packagePath("dist", "middleware", `${version}.tar.gz`));
}

export class Registry {
  readonly projects: RegistryProject[] = [];
  readonly #session: Session;
  readonly #cluster: Cluster;

  constructor(session: Session, cluster: Cluster) {
    this.#session = session;
    this.#cluster = cluster;
  }

  /** A project with an account of its own. Pushing always needs it, and pulling too if the project is private. */
  async project(
    options: { private?: boolean | undefined } & Pick<ProjectOptions, "ownHost"> = {},
  ): Promise<RegistryProject> {
    const { daemon, namespace, owned } = this.#session;
    const name = this.#session.names.next(`${namespace}-images`);
    const settings = { name, scope: namespace, anonymousPull: !options.private, ownHost: options.ownHost };
    const created = await daemon.call("registry.createProject", settings);
    owned.defer(() => daemon.call("registry.removeProject", name));
    const project = new RegistryProject(this.#session, this.#cluster, name, created, options);
    this.projects.push(project);
    return project;
  }

  /** Pushes a ready image of the usual function to a new project. */
  async pushFunction(options: FunctionImageOptions = {}): Promise<PushedImage> {
    return (await this.project()).pushFunction(options);
  }
}

export class RegistryProject extends GatewayView<RegistryRequest> {
  readonly name: string;
  readonly host: string;
  /** Image names start with this and a slash. */
  readonly prefix: string;
  readonly account: Account;
  readonly ca: string | undefined;
  readonly private: boolean;
  /** The harness's own client, whose requests are not recorded. */
  readonly client: RegistryClient;
  /** Another such client, which ends with this signal and not with the scenario. */
  readonly newClient: (signal: AbortSignal) => RegistryClient;
  readonly #session: Session;
  readonly #cluster: Cluster;

  constructor(
    session: Session,
    cluster: Cluster,
    name: string,
    project: Project,
    options: { private?: boolean; ownHost?: object },
  ) {
    const isOurs = (request: RegistryRequest): boolean =>
      request.project === name || (options.ownHost !== undefined && request.host === project.host);
    super(session, "registry", () => session.record.from("registry").filter(isOurs));
    this.name = name;
    this.host = project.host;
    this.prefix = project.prefix;
    this.account = project.account;
    this.ca = project.ca;
    this.private = options.private ?? false;
    this.newClient = (signal) => projectClient(project, signal);
    this.client = session.owned.use(this.newClient(session.signal));
    this.#session = session;
    this.#cluster = cluster;
    const { names } = session;
    names.name(project.host, "registry");
    names.standIn(project.prefix, names.next("REGISTRY"));
    names.standIn(project.host, "REGISTRY_HOST");
    this.#name(project.account);
  }

  #name(account: Account): Account {
    this.#session.names.name(account.username, "registry-user");
    this.#session.names.credential(account.password, "registry-password");
    return account;
  }

  dockerConfig(account = this.account): string {
    return dockerConfig(this.host, account);
  }

  /** Puts the login in a Secret as `kubectl create secret docker-registry` does, and resolves with its name. */
  secret({ account, name = "registry-login", namespace }: SecretOptions & { account?: Account } = {}): Promise<string> {
    const data = { ".dockerconfigjson": this.dockerConfig(account) };
    return this.#cluster.putSecret(data, { name, namespace, type: "kubernetes.io/dockerconfigjson" });
  }

  async addAccount(access: "push" | "pull" = "push"): Promise<Account> {
    return this.#name(await this.#session.daemon.call("registry.addAccount", this.name, access));
  }

  revoke({ username }: Account): Promise<void> {
    this.#session.record.step(`Revoke registry account ${username}`);
    return this.#session.daemon.call("registry.revokeAccount", this.name, username);
  }

  /** Replaces the faults. An empty list ends them, and lets held requests go on. */
  setFaults(faults: Fault<RegistryRequest>[]): Promise<void> {
    this.#session.record.step(`Registry faults: ${faults.map(({ effect }) => effect.kind).join(", ") || "none"}`);
    return this.#session.daemon.call("registry.setFaults", this.name, faults);
  }

  /** Pushes the environment's Node image with more files, such as `app/server.js`. `name` may end in a tag. */
  async pushImage(
    name: string,
    { files = {}, layers = [], config, base: from = "node" }: ImageParts,
  ): Promise<PushedImage> {
    const image = `${this.prefix}/${name.includes(":") ? name : `${name}:latest`}`;
    const { images } = this.#session.run.environment;
    const [base, layer] = await Promise.all([
      readImage(this.client, images[from], this.platform),
      layerFromFiles(files),
    ]);
    // A node that already holds a digest asks for no credentials, so no two projects get the same one.
    const Labels = { ...config?.Labels, "dev.func-conformance.project": this.name };
    const recipe = { base, layers: [...layers, layer], config: { User: "1000:1000", ...config, Labels } };
    const pushed = await pushImage(this.client, image, recipe);
    this.#session.names.name(pushed.digest, "given-image");
    this.#session.record.step(`Push ${image}`, imageCommands(image, config?.Labels ?? {}));
    return { image, ...pushed };
  }

  /** Pushes a ready image of the usual function, without any subject's help. */
  async pushFunction(options: FunctionImageOptions = {}): Promise<PushedImage> {
    const {
      name = "hello",
      tag = "latest",
      middleware = this.#session.run.subjects.latestMiddleware.operator,
    } = options;
    const { "index.js": code = "", "package.json": manifest = "" } = nodeFunction({ reply: options.reply });
    const own = Object.entries({ "index.js": code, "package.json": manifest, ...options.files });
    const files = Object.fromEntries(own.map(([path, text]) => [`workspace/${path}`, text]));
    const Labels = {
      ...(middleware && { "middleware-version": middleware }),
      ...(options.commit && {
        "org.opencontainers.image.revision": options.commit.slice(0, 7) + (options.dirty ? "-dirty" : ""),
      }),
    };
    const config = { WorkingDir: "/workspace", Labels };
    if (!options.realMiddleware) {
      return this.pushImage(`${name}:${tag}`, {
        files: { ...files, "workspace/server.js": fixtureText("node/plain-server.js") },
        config: { ...config, Entrypoint: ["node", "server.js"] },
      });
    }
    const { runtime = USUAL_RUNTIME } = this.#session.run.subjects;
    if (runtime !== USUAL_RUNTIME) {
      const built = await buildOutdated(this.#session.run, { runtime, middleware, reply: options.reply });
      return this.pushImage(`${name}:${tag}`, { ...built, config: { ...built.config, Labels } });
    }
    return this.pushImage(`${name}:${tag}`, {
      files,
      layers: [await middlewareLayer(middleware)],
      config: {
        ...config,
        Entrypoint: ["node", "/opt/middleware/node_modules/faas-js-runtime/bin/cli.js", "./index.js"],
      },
    });
  }

  /** Reads an image of this project. Fails the scenario if there is none, or if it is no valid image. */
  async inspect(image: string): Promise<Image> {
    try {
      return await readImage(this.client, image, this.platform);
    } catch (error) {
      if (!(error instanceof RegistryError) || (error.status !== 404 && error.kind !== "content")) throw error;
      throw new Failure(`The registry holds no valid image ${image}: ${error.message}`, { cause: error.message });
    }
  }

  /** That of the cluster's nodes. */
  get platform(): { os: string; architecture: string } {
    return { os: "linux", architecture: this.#session.run.environment.architecture };
  }
}
