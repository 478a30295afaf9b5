// The user's side of a history: the function's directory, its repository, its images and what its settings name.

import { chmod } from "node:fs/promises";
import { join, posix } from "node:path";
import { get, set, unset } from "es-toolkit/compat";
import { stringify } from "yaml";
import { type RuntimeName, runtimes } from "../../contract/runtimes.ts";
import type { Account } from "../../environments/services.ts";
import { configMaps, serviceAccounts, volumeClaims } from "../../kube/core.ts";
import type { ObjectRef } from "../../kube/objects.ts";
import type { Fixtures } from "../api/fixtures.ts";
import type { GitRepository } from "../api/git.ts";
import type { PushedImage, RegistryProject } from "../api/registry.ts";
import { type Files, fixtureFiles, fixtureText, functionSource, nodeFunction } from "../api/sources.ts";
import { deploysOf, type History, isLocal, isManaged, isRemote, routesOf, type State } from "./model.ts";
import { ABSENT, contentOf, type Referent } from "./setting.ts";
import { type Changes, entriesOf, type SettingName, settings } from "./settings.ts";

export type FuncYaml = Record<string, unknown>;

const SCRIPT = "data/run.sh";

/** What a Node function with this reply finds in its data directory. One file of each version is gone in the next. */
export const filesOf = (reply: string): string[] => [".hidden", "run.sh*", `${reply}.txt`, "with space.txt"];

export function applyChanges(funcYaml: FuncYaml, changes: Changes): FuncYaml {
  for (const [name, value] of entriesOf(changes)) {
    const { key, list } = settings[name];
    const others = list && ((get(funcYaml, key) ?? []) as FuncYaml[]).filter((entry) => !list.isOwn(entry));
    const content = others ? [...others, ...(value === null ? [] : [list.entry(value)])] : value;
    if (content === null) unset(funcYaml, key);
    else set(funcYaml, key, content);
  }
  return funcYaml;
}

export interface Stage {
  fixtures: Fixtures;
  history: History;
  project: Project;
}

export class Project {
  readonly name: string;
  dir: string;
  readonly registry: RegistryProject;
  readonly #fixtures: Fixtures;
  readonly #history: History;
  /** The objects that have been made for it. */
  readonly #made = new Set<string>();
  readonly #images = new Map<string, PushedImage>();
  #other: Promise<string> | undefined;
  #repository: Promise<GitRepository> | undefined;
  #written = 0;
  #committed = 0;
  /** The login that the user has. */
  account: Account;

  private constructor(fixtures: Fixtures, history: History, registry: RegistryProject, parent: string) {
    this.#fixtures = fixtures;
    this.#history = history;
    this.registry = registry;
    this.account = registry.account;
    this.name = history.name ?? "hello";
    this.dir = join(parent, this.name);
  }

  static async create(fixtures: Fixtures, history: History): Promise<Project> {
    const { cli, registry } = fixtures;
    const parent = await cli.directory();
    const project = new Project(
      fixtures,
      history,
      await registry.project({ private: history.privateRegistry }),
      parent,
    );
    await cli.login(project.registry);
    await project.#letPull({ namespace: fixtures.namespace, name: "default" });
    if (history.checkout) {
      const repository = await project.repository();
      if (history.branch) await repository.commit({}, { branch: history.branch });
      project.dir = join(await repository.checkout(history.branch), history.dir ?? ".");
    } else if (history.created) {
      await cli.succeeds(["create", "--language", project.runtime, project.name], { cwd: parent });
      await project.edit((funcYaml) => set(funcYaml, "registry", project.registry.prefix));
    } else await cli.write(project.dir, project.#source(0));
    return project;
  }

  get runtime(): RuntimeName {
    const { runtime, functions } = this.#fixtures;
    return routesOf(this.#history).some(isLocal) ? runtime.name : functions.runtime.name;
  }

  /** Where the function is in this state. The second namespace is made when it is first needed. */
  async refIn({ moved }: Pick<State, "moved">): Promise<ObjectRef> {
    if (moved) this.#other ??= this.#newNamespace();
    return { name: this.name, namespace: moved ? await this.#other : this.#fixtures.namespace };
  }

  /** Each place where it may be. */
  async refs(): Promise<ObjectRef[]> {
    return Promise.all([false, ...(this.#other ? [true] : [])].map((moved) => this.refIn({ moved })));
  }

  /** Changes func.yaml as a person would, who keeps what the CLI has noted there. */
  async edit(change: (funcYaml: FuncYaml) => unknown): Promise<void> {
    const funcYaml = await this.#fixtures.cli.funcYaml(this.dir);
    const before = JSON.stringify(funcYaml);
    change(funcYaml);
    if (JSON.stringify(funcYaml) !== before) await this.save(funcYaml);
  }

  save(funcYaml: FuncYaml): Promise<void> {
    return this.#fixtures.cli.write(this.dir, { "func.yaml": stringify(funcYaml) });
  }

  /** Puts this version of the code into the directory. */
  async write(code: number): Promise<void> {
    if (code === this.#written) return;
    const isTemplate = this.#history.created && this.#written === 0;
    await this.#fixtures.cli.write(this.dir, this.#codeSince(isTemplate ? undefined : this.#written, code));
    if (this.runtime === "node") await chmod(join(this.dir, SCRIPT), 0o755);
    this.#written = code;
  }

  repository(): Promise<GitRepository> {
    const { privateGit } = this.#history;
    this.#repository ??= this.#fixtures.git
      .repository(this.#inRepository(this.#source(0)), { private: privateGit && isManaged(this.#history) })
      .then(async (repository) => {
        const root = await repository.git("rev-parse", "--show-toplevel");
        if (this.runtime === "node") await chmod(join(root, this.#history.dir ?? ".", SCRIPT), 0o755);
        return repository;
      });
    return this.#repository;
  }

  /** Pushes the newest code, with a func.yaml that has every setting, however the user gave it. */
  async commit(state: State): Promise<string> {
    const { builder, branch } = this.#history;
    const { deployer, moved } = state;
    const namespace = moved ? (await this.refIn(state)).namespace : undefined;
    // func moved this key to the top after v1.23.
    const choice = deployer === "knative" ? {} : { deployer, deploy: { deployer } };
    const funcYaml = applyChanges({ namespace, ...choice, ...(builder && { build: { builder } }) }, state.settings);
    const files = {
      ...this.#codeSince(this.#committed, state.head),
      "func.yaml": this.#source(state.head, funcYaml)["func.yaml"] ?? null,
    };
    this.#committed = state.head;
    return (await this.repository()).commit(this.#inRepository(files), { branch });
  }

  /** A ready image of the code. For an operator, it has the older middleware and names its commit. */
  async image(state: State): Promise<PushedImage> {
    const reply = `v${state.code}`;
    const isOutdated = isManaged(this.#history);
    const commit = isOutdated ? await this.commit(state) : undefined;
    const tag = commit ? `${reply}-${this.#images.size + 1}` : reply;
    const image =
      this.#images.get(tag) ??
      (await this.registry.pushFunction({
        ...{ name: this.name, tag, commit, files: nodeCode(reply) },
        ...(isOutdated && { middleware: this.#fixtures.middleware.previous }),
      }));
    this.#images.set(tag, image);
    return image;
  }

  /** Makes the objects that the settings name. */
  async provide(state: State): Promise<void> {
    const { namespace } = await this.refIn(state);
    for (const [setting, value] of entriesOf(state.settings)) {
      const [kind, name] = settings[setting].names?.(value) ?? [];
      const key = `${kind} ${namespace}/${name}`;
      if (!kind || !name || name === ABSENT || this.#made.has(key)) continue;
      this.#made.add(key);
      await this.#make(kind, { namespace, name });
    }
  }

  #make(kind: Referent, metadata: ObjectRef): Promise<unknown> {
    const { cluster } = this.#fixtures;
    if (kind === "Secret") return cluster.putSecret(contentOf(kind, metadata.name), metadata);
    if (kind === "ConfigMap") return cluster.create(configMaps, { metadata, data: contentOf(kind, metadata.name) });
    if (kind === "ServiceAccount")
      return cluster.create(serviceAccounts, { metadata }).then(() => this.#letPull(metadata));
    if (kind === "pull Secret") return this.registry.secret(metadata);
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "16Mi" } } };
    return cluster.create(volumeClaims, { metadata, spec });
  }

  /** Lets the Pods of an account pull from a private registry, whichever pull Secret the function names. */
  async #letPull(account: ObjectRef): Promise<void> {
    if (!this.registry.private) return;
    const name = await this.registry.secret({ namespace: account.namespace, name: "account-pulls" });
    await this.#fixtures.cluster.patch(serviceAccounts, account, { imagePullSecrets: [{ name }] });
  }

  async #newNamespace(): Promise<string> {
    const { cluster, cli } = this.#fixtures;
    const namespace = await cluster.newNamespace();
    await cli.grant(namespace);
    await this.#letPull({ namespace, name: "default" });
    if (routesOf(this.#history).some(isRemote)) await cli.grantBuilds(namespace);
    return namespace;
  }

  #source(code: number, funcYaml?: FuncYaml): Record<string, string> {
    const options = { name: this.name, reply: `v${code}`, registry: this.registry.prefix, funcYaml };
    if (this.runtime !== "node") return functionSource({ ...options, runtime: this.runtime });
    return { ...nodeFunction(options), ...this.#nodeCode(options.reply) };
  }

  /** An install script makes each build slower, so only a history that needs one has it. */
  #nodeCode(reply: string): Record<string, string> {
    const notesBuild = deploysOf(this.#history).some(({ set = {} }) => entriesOf(set).some(isOfBuild));
    return { ...nodeCode(reply), ...(notesBuild && Object.fromEntries(fixtureFiles("node/noting"))) };
  }

  /** Without an earlier version, all of it. */
  #codeSince(earlier: number | undefined, code: number): Files {
    const { handlerFile } = runtimes[this.runtime];
    const reply = `v${code}`;
    if (this.runtime !== "node") return { [handlerFile]: this.#source(code)[handlerFile] ?? null };
    const isNew = earlier === undefined;
    const common = this.#nodeCode("");
    const changed = Object.entries(this.#nodeCode(reply)).filter(([path, text]) => isNew || common[path] !== text);
    const gone = isNew || earlier === code ? {} : { [`data/v${earlier}.txt`]: null };
    return { ...gone, ...Object.fromEntries(changed) };
  }

  #inRepository(files: Files): Files {
    const { dir = "." } = this.#history;
    return Object.fromEntries(Object.entries(files).map(([path, text]) => [posix.join(dir, path), text]));
  }
}

const isOfBuild = ([name]: [SettingName, unknown]): boolean => settings[name].isOfBuild ?? false;

function nodeCode(reply: string): Record<string, string> {
  return {
    "index.js": fixtureText("node/witness.js"),
    "usual.js": nodeFunction({ reply })["index.js"] ?? "",
    ...Object.fromEntries(filesOf(reply).map((name) => [`data/${name.replace("*", "")}`, "# text\n"])),
  };
}
