// One function in the trial's cluster: what its user does with it, and what can be seen of it.

import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { parseDocument } from "yaml";
import { type Deployer, knativeDeployer } from "../contract/deployers.ts";
import { Failure } from "../contract/failure.ts";
import { currentCondition, type FunctionObject, functions } from "../contract/function-api.ts";
import { intentOf } from "../contract/function-schemas.ts";
import { basicAuth } from "../environments/services/docker-config.ts";
import { pathOf } from "../kube/client.ts";
import { type Deployment, secrets, secretText, serviceAccounts } from "../kube/core.ts";
import type { KnativeService } from "../kube/knative.ts";
import { conditionOf, timestamp } from "../kube/objects.ts";
import { type PipelineRun, pipelineRuns } from "../kube/tekton.ts";
import type { Fixtures } from "../scenario/api/fixtures.ts";
import type { Published } from "../scenario/api/functions.ts";
import { PROXY_LAG_SECONDS, requestInside, rolledOut } from "../scenario/api/in-cluster.ts";
import type { PushedImage } from "../scenario/api/registry.ts";
import type { Sort } from "./fleet.ts";
import { ANNOTATIONS, LABEL, type Objects } from "./possessions.ts";

export interface Sight extends Objects {
  image: string | undefined;
  /** How many it has had. */
  builds: number;
}

/** Not `main`, which an operator may assume once the branch is lost. */
const BRANCH = "release";
const SECRETS = { git: "git-login", registry: "registry-login", settings: "settings" };
const BUILD_PUSH = { action: "push", target: "manifest", method: "PUT", reference: "latest" } as const;

export class Resident {
  readonly #sort: Sort;
  readonly #fixtures: Fixtures;
  readonly #published: Published;
  readonly #cwd: string;
  readonly #deployer: Deployer<KnativeService | Deployment>;
  #count = 0;

  private constructor(sort: Sort, fixtures: Fixtures, published: Published, cwd: string) {
    this.#sort = sort;
    this.#fixtures = fixtures;
    this.#published = published;
    this.#cwd = cwd;
    this.#deployer = sort.deployer ?? knativeDeployer;
  }

  /** Puts it in git, with a checkout and the user's Secrets. */
  static async publish(sort: Sort, fixtures: Fixtures): Promise<Resident> {
    const { name, dir, deployer, paused, privateGit, privateImage } = sort;
    // Upstream's operator gives its pipelines no right to read a Secret, so only what is never rebuilt has one.
    const colour = paused ? `{{ secret:${SECRETS.settings}:colour }}` : "green";
    const options = { resources: { limits: { memory: "512Mi" } }, ...(!deployer && { scale: { max: 3 } }) };
    const published = await fixtures.functions.published({
      name,
      dir,
      git: { private: privateGit, defaultBranch: BRANCH },
      registry: { private: privateImage },
      funcYaml: {
        run: { envs: [{ name: "TEST_COLOUR", value: colour }] },
        deploy: { ...(deployer && { deployer: deployer.name }), labels: [LABEL], annotations: ANNOTATIONS, options },
      },
    });
    const resident = new Resident(sort, fixtures, published, join(await published.repository.checkout(), dir ?? "."));
    await fixtures.cli.login(published.project);
    await resident.putSecrets();
    if (privateImage && !fixtures.environment.has("cli:pull-secret"))
      await fixtures.cluster.patch(serviceAccounts, "default", { imagePullSecrets: [{ name: SECRETS.registry }] });
    return resident;
  }

  async putSecrets(): Promise<void> {
    const { project, repository } = this.#published;
    await project.secret({ name: SECRETS.registry });
    if (repository.private) await repository.secret({ name: SECRETS.git });
    if (this.#sort.paused) await this.#fixtures.cluster.putSecret({ colour: "green" }, { name: SECRETS.settings });
  }

  /** Has the CLI deploy a ready image with that middleware, and commits what the CLI makes of func.yaml. */
  async deploy(middleware: string): Promise<void> {
    const { cli, environment } = this.#fixtures;
    const { deployer, privateImage, dir = "." } = this.#sort;
    const { repository } = this.#published;
    const args = [
      ...["deploy", "--image", (await this.#push(middleware)).image, "--build=false", "--push=false"],
      ...(deployer ? ["--deployer", deployer.name] : []),
      ...(privateImage && environment.has("cli:pull-secret") ? ["--image-pull-secret", SECRETS.registry] : []),
    ];
    await cli.succeeds(args, { cwd: this.#cwd });

    await cli.funcYaml(this.#cwd);
    const saved = parseDocument(await readFile(join(this.#cwd, "func.yaml"), "utf8"));
    // A developer who builds does not name the image, so a rebuild would not be sent to that tag.
    for (const key of [["image"], ["deploy", "image"]]) if (saved.hasIn(key)) saved.deleteIn(key);
    const path = posix.join(dir, "func.yaml");
    if (repository.files[path] !== String(saved)) await repository.commit({ [path]: String(saved) });
  }

  /** Puts in an image with that middleware, without any subject's help, and resolves with its name. */
  async runMiddleware(middleware: string): Promise<string> {
    const { cluster } = this.#fixtures;
    const { resource, isServing } = this.#deployer;
    const { name } = this.#sort;
    const { pinned: image } = await this.#push(middleware);
    const [container, ...others] = (await cluster.get(resource, name)).spec.template.spec.containers;
    const containers = [{ ...container, image }, ...others];
    await cluster.patch(resource, name, { spec: { template: { spec: { containers } } } });
    await cluster.until(resource, name, "serve", isServing);
    return image;
  }

  /** Writes the Function as its user wants it, in the installed schema. */
  async writeFunction(registrySecret?: string): Promise<void> {
    const { cluster, timeline } = this.#fixtures;
    const { name, dir, paused } = this.#sort;
    const { repository, project } = this.#published;
    const spec = this.#fixtures.functions.spec({
      ...{ url: repository.url, branch: BRANCH, dir, registry: project.prefix },
      gitSecret: repository.private ? SECRETS.git : undefined,
      registrySecret: registrySecret ?? (await this.#copy(SECRETS.registry)),
      autoUpdate: paused ? false : undefined,
    });
    const metadata = { name, labels: { [LABEL.key]: LABEL.value }, annotations: ANNOTATIONS };
    if (!(await cluster.find(functions, name))) return void (await cluster.create(functions, { metadata, spec }));
    await cluster.patch(functions, name, { metadata });
    timeline.step(`Write the spec of Function ${name} anew`);
    const body = [{ op: "add", path: "/spec", value: spec }];
    const path = pathOf(functions, cluster.ref(name));
    await cluster.kube.request({ method: "PATCH", path, body, contentType: "application/json-patch+json" });
  }

  /** Gives the Function a past, as one has that was made months ago. */
  async age(): Promise<void> {
    const { cluster, functions: api } = this.#fixtures;
    const { history = [], middleware } = (await cluster.get(functions, this.#sort.name)).status ?? {};
    const time = timestamp(new Date(Date.now() - 90 * 24 * 3600_000));
    const status = {
      ...(api.keeps("status.history") && { history: [...history, { time, message: "Function was deployed" }] }),
      ...(middleware && api.keeps("status.middleware.lastRebuild") && { middleware: { lastRebuild: time } }),
    };
    if (Object.keys(status).length > 0)
      await cluster.kube.patch(functions, cluster.ref(this.#sort.name), { status }, "status");
  }

  async registrySecret(): Promise<string | undefined> {
    const found = await this.#fixtures.cluster.find(functions, this.#sort.name);
    return found && intentOf(found).registrySecret;
  }

  /**
   * Causes a pass of any operator, by pointing the Function at a copy of its registry Secret, or at the one that is
   * named. The new generation also tells this pass's answer from an earlier one.
   */
  async touch(secret?: string): Promise<void> {
    const name = secret ?? (await this.#copy((await this.registrySecret()) ?? SECRETS.registry));
    await this.#fixtures.functions.get(this.#sort.name).patch({ spec: { registry: { authSecretRef: { name } } } });
  }

  /** Waits until the operator has nothing left to do, and calls the Function Ready. */
  async concluded(): Promise<void> {
    const { cluster } = this.#fixtures;
    const resource = this.#fixtures.functions.get(this.#sort.name);
    const hasEnded = (run: PipelineRun): boolean => (conditionOf(run, "Succeeded")?.status ?? "Unknown") !== "Unknown";
    const isReady = (object: FunctionObject): boolean => currentCondition(object, "Ready")?.status === "True";
    await resource.reaches("MiddlewareUpToDate");
    await cluster.untilList(pipelineRuns, "every build end", (runs) => runs.every(hasEnded));
    if (isReady(await resource.read())) return;
    // An operator may have looked in the middle of a rollout, and not again. Whether it does is a matter of chance.
    await cluster.until(this.#deployer.resource, this.#sort.name, "serve", this.#deployer.isServing);
    await this.touch();
    await resource.reaches("MiddlewareUpToDate");
    await resource.reaches("Ready");
  }

  async answers(): Promise<void> {
    const { deployer, name } = this.#sort;
    const { workload } = this.#published;
    if (!deployer) return void (await workload.ready().then(() => workload.invoke()));
    const url = deployer.urlOf(await rolledOut(this.#fixtures, name)) ?? "";
    const { status } = await requestInside(
      this.#fixtures,
      url,
      PROXY_LAG_SECONDS * this.#fixtures.environment.patience,
    );
    if (status !== 200) throw new Failure(`${url} gave ${status || "no answer"}.`);
  }

  /** Keeps its builds at their last step until `releaseBuilds`. */
  holdBuilds(): Promise<void> {
    return this.#published.project.setFaults([{ match: BUILD_PUSH, effect: { kind: "hold" } }]);
  }

  /** Waits until a build is held that has begun after this many, or the operator has shown that none will be. */
  async buildIsHeld(earlier: number): Promise<void> {
    await Promise.race([
      this.#published.project.sees("a build's push", { ...BUILD_PUSH, status: 0 }, { times: earlier + 1 }),
      this.#fixtures.functions.get(this.#sort.name).reaches("MiddlewareUpToDate"),
    ]);
  }

  releaseBuilds(): Promise<void> {
    return this.#published.project.setFaults([]);
  }

  async heldBuilds(): Promise<number> {
    return (await this.#published.project.requests({ ...BUILD_PUSH, status: 0 })).length;
  }

  async look(): Promise<Sight> {
    const { cluster } = this.#fixtures;
    const { name } = this.#sort;
    const [resource, workload, all, builds] = await Promise.all([
      cluster.find(functions, name),
      cluster.find(this.#deployer.resource, name),
      cluster.list(secrets),
      this.#published.workload.builds(),
    ]);
    const { account } = this.#published.project;
    const login = all.find(({ metadata }) => metadata.name === (resource && intentOf(resource).registrySecret));
    const texts = login ? Object.keys(login.data ?? {}).map((key) => secretText(login, key) ?? "") : [];
    return {
      resource,
      workload,
      secrets: all.filter(({ metadata }) => Object.values(SECRETS).includes(metadata.name)),
      hasLogin: texts.some((text) => text.includes(account.password) || text.includes(basicAuth(account))),
      image: workload && this.#deployer.imageOf(workload),
      builds: builds.length,
    };
  }

  /** What the image's label says. */
  async middlewareOf(image: string | undefined): Promise<string | undefined> {
    if (!image) return undefined;
    return (await this.#published.project.inspect(image)).config.config?.Labels?.["middleware-version"];
  }

  #push(middleware: string): Promise<PushedImage> {
    const { project, repository, name } = this.#published;
    const tag = `v${++this.#count}`;
    return project.pushFunction({ name, tag, reply: tag, middleware, commit: repository.head });
  }

  async #copy(secret: string): Promise<string> {
    const { cluster } = this.#fixtures;
    const { type, data } = await cluster.get(secrets, secret);
    const name = `login-${++this.#count}`;
    await cluster.kube.create(secrets, { metadata: cluster.ref(name), type, data });
    return name;
  }
}
