import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { V1PolicyRule } from "@kubernetes/client-node";
import { parse } from "yaml";
import * as z from "zod";
import { type GitSource, gitFlags, gitVariables, isRemote } from "../../contract/cli-spellings.ts";
import { Failure } from "../../contract/failure.ts";
import { environmentTraits } from "../../environments/environment.ts";
import { basicAuth } from "../../environments/services/docker-config.ts";
import type { Account } from "../../environments/services.ts";
import { type Access, writeKubeconfig } from "../../kube/kubeconfig.ts";
import type { Env } from "../../process/group.ts";
import { shellCommand } from "../../process/shell.ts";
import { ONLY_ARCHITECTURE } from "../../subjects/go-wrapper.ts";
import { decodeText } from "../../util/decode.ts";
import { messageOf } from "../../util/errors.ts";
import { writeCommands } from "../engine/commands.ts";
import type { Session } from "../engine/session.ts";
import { type CallOptions, type CliProcess, startCli } from "./cli-process.ts";
import { type CliResult, exitFailure, shaped } from "./cli-result.ts";
import { createDeveloper, grantDeveloper, grantPipeline } from "./developer.ts";
import type { RegistryProject } from "./registry.ts";
import { type Files, writeFiles } from "./sources.ts";

const NAMED = z.looseObject({ name: z.string() });

export interface CliOptions extends CallOptions {
  /** The developer's home by default. */
  cwd?: string | undefined;
  /** Has a Go function compiled for every platform that the CLI asks for, and not only for the cluster's. */
  everyPlatform?: boolean | undefined;
  /** Changes how the CLI reaches the API server, for instance through a proxy. */
  access?: ((access: Access) => Access | Promise<Access>) | undefined;
}

/** The CLI under test, run by a developer who may edit the scenario's namespace and nothing else. */
export class Cli {
  /** The arguments of each call so far. */
  readonly calls: string[][] = [];
  readonly #session: Session;
  readonly #auths: Record<string, unknown> = {};
  #cwd: string | undefined;
  #home: Promise<string> | undefined;
  #pipelineRights: Promise<void> | undefined;
  #access: Promise<Access> | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  /** The developer's home, which is empty but for `.docker/`. */
  home(): Promise<string> {
    this.#home ??= this.#session.newDirectory("home").then(async (home) => {
      await Promise.all([".docker", "tmp"].map((name) => mkdir(join(home, name))));
      this.#session.workplaces.add({ owner: "cli", place: "HOME", dir: home, leaveOut: ["tmp"] });
      this.#session.workplaces.add({ owner: "cli", place: "TMPDIR", dir: join(home, "tmp") });
      return home;
    });
    return this.#home;
  }

  /** Adds a login to the docker config, as `docker login` does. */
  async login(project: RegistryProject, account: Account = project.account): Promise<void> {
    this.#auths[project.host] = { auth: basicAuth(account) };
    this.#session.record.step(`Log in to ${project.host}`, `docker login ${project.host}`);
    await writeFile(join(await this.home(), ".docker", "config.json"), JSON.stringify({ auths: this.#auths }));
  }

  /** Lets the developer edit another of the scenario's namespaces. */
  grant(namespace: string): Promise<void> {
    return grantDeveloper(this.#session, namespace);
  }

  /** Lets remote builds deploy in another of the scenario's namespaces. */
  grantBuilds(namespace: string): Promise<void> {
    return grantPipeline(this.#session, namespace);
  }

  /** Gives the developer these rights and no others. Call it before the first command. */
  async limitTo(rules: V1PolicyRule[]): Promise<void> {
    if (this.#access) throw new Error("limitTo() must come before the first command");
    const rights = rules.map(({ verbs, resources }) => `${verbs.join(", ")} on ${resources?.join(", ")}`);
    this.#session.record.step("Limit the developer's rights", `# As a user who has only: ${rights.join("; ")}`);
    this.#access = createDeveloper(this.#session, rules);
    await this.#access;
  }

  /** Gives the account of remote builds these rights and no others. Call it before the first of them. */
  async limitPipelineTo(rules: V1PolicyRule[]): Promise<void> {
    if (this.#pipelineRights) throw new Error("limitPipelineTo() must come before the first remote deploy");
    this.#pipelineRights = grantPipeline(this.#session, this.#session.namespace, rules);
    await this.#pipelineRights;
  }

  /** The flags of `deploy` that name a repository, as this CLI spells them. */
  gitFlags(source: GitSource): string[] {
    return gitFlags(this.#session.run.subjects.cliSpellings, source);
  }

  /** The same as variables. */
  gitVariables(source: GitSource): Record<string, string> {
    return gitVariables(this.#session.run.subjects.cliSpellings, source);
  }

  /** A new directory, outside any git repository. */
  async directory(files: Files = {}): Promise<string> {
    const dir = await this.#session.newDirectory("work");
    await writeFiles(dir, files);
    this.#session.workplaces.add({ owner: "cli", place: "project", dir });
    this.#session.record.step(
      `Make the directory ${basename(dir)}`,
      `mkdir ${shellCommand([dir])}\n${writeCommands(files, dir)}`.trim(),
    );
    return dir;
  }

  /** Changes files in a directory, as a step that a report can repeat. */
  async write(dir: string, files: Files): Promise<void> {
    await writeFiles(dir, files);
    const commands = `${shellCommand(["mkdir", "-p", dir])}\n${writeCommands(files, dir)}`;
    this.#session.record.step(`Write ${Object.keys(files).join(", ")}`, commands);
  }

  /** Reads the func.yaml in a directory, and fails the check if it cannot, or if it is not of the shape. */
  async funcYaml<T = Record<string, unknown>>(dir: string, shape?: z.ZodType<T>): Promise<T> {
    let content: unknown;
    try {
      content = parse(decodeText(await readFile(join(dir, "func.yaml"))));
    } catch (error) {
      throw new Failure(`func.yaml cannot be read: ${messageOf(error)}`, { owner: "cli", cause: messageOf(error) });
    }
    return shaped("func.yaml", shaped("func.yaml", content, z.looseObject({})), shape);
  }

  /** The PATH that it is run with. */
  get path(): string {
    return this.#session.run.subjects.baseEnv.PATH ?? "";
  }

  /** Where the last call ran. */
  get cwd(): string | undefined {
    return this.#cwd;
  }

  async run(args: string[], options: CliOptions = {}): Promise<CliResult> {
    return (await this.start(args, options)).finished;
  }

  /** Like `run`, but any exit code other than 0 fails the scenario, and so does a deploy that can only time out. */
  async succeeds(args: string[], options: CliOptions = {}): Promise<CliResult> {
    const dir = args[0] === "deploy" ? options.cwd : undefined;
    // Where there is no func.yaml to name the function, the command takes its own time.
    const saved = dir ? await this.funcYaml(dir, NAMED).catch(() => undefined) : undefined;
    const result = await (await this.#start(args, options, saved?.name)).finished;
    if (result.code === 0) return result;
    throw exitFailure(args, result);
  }

  /** Starts a command that the scenario will interrupt or work beside. A hanging one is ended, and fails it. */
  start(args: string[], options: CliOptions = {}): Promise<CliProcess> {
    return this.#start(args, options);
  }

  async #start(args: string[], options: CliOptions, needsRunning?: string): Promise<CliProcess> {
    const env = { ...(await this.#env(options)), ...options.env };
    const cwd = options.cwd ?? (await this.home());
    // Only then, because an operator has to grant these rights by itself.
    if (isRemote(args, env)) this.#pipelineRights ??= grantPipeline(this.#session, this.#session.namespace);
    await this.#pipelineRights;
    this.#session.signal.throwIfAborted();
    this.calls.push(args);
    this.#cwd = cwd;
    return startCli(this.#session, { args, cwd, env, needsRunning }, options);
  }

  /** Writes a kubeconfig of the developer's, as JSON, and resolves with its path. Every call gets one by itself. */
  async kubeconfig(access: CliOptions["access"] = (same) => same): Promise<string> {
    this.#access ??= createDeveloper(this.#session);
    const file = join(this.#session.dir, this.#session.names.next("kubeconfig"));
    await writeKubeconfig(file, await access(await this.#access));
    return file;
  }

  async #env({ access, everyPlatform }: CliOptions): Promise<Env> {
    const { kind, architecture } = this.#session.run.environment;
    const { baseEnv, cli } = this.#session.run.subjects;
    const [home, kubeconfig] = await Promise.all([this.home(), this.kubeconfig(access)]);
    return {
      ...baseEnv,
      HOME: home,
      TMPDIR: join(home, "tmp"),
      DOCKER_CONFIG: join(home, ".docker"),
      KUBECONFIG: kubeconfig,
      // Upstream's CLI would otherwise reach for the user's own container engine.
      DOCKER_HOST: `unix://${join(home, "no-engine.sock")}`,
      GIT_CEILING_DIRECTORIES: this.#session.dir,
      // The nodes of a user's cluster may differ from one another.
      [ONLY_ARCHITECTURE]: everyPlatform || environmentTraits[kind].isUsers ? undefined : architecture,
      ...cli.env,
    };
  }
}
