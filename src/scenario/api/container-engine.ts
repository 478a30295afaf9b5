import type { EngineAccess } from "../../environments/environment.ts";
import { runOrThrow, runProcess } from "../../process/group.ts";
import type { Session } from "../engine/session.ts";
import type { CliOptions } from "./cli.ts";
import type { Registry, RegistryProject } from "./registry.ts";

// The first build pulls a builder image of a gigabyte, and prints nothing meanwhile.
const SILENT_SECONDS = 300;
const CLEAN_UP_SECONDS = 120;

/** The real container engine of this machine. Needs `env:engine`. */
export class ContainerEngine {
  readonly #session: Session;
  readonly #registry: Registry;
  #isLent = false;

  constructor(session: Session, registry: Registry) {
    this.#session = session;
    this.#registry = registry;
  }

  /** Lets one command of the CLI use the engine. What it names after the scenario's projects is removed afterwards. */
  options(options: CliOptions = {}): CliOptions {
    const { host } = this.#access;
    if (!this.#isLent) this.#session.owned.defer(() => this.#cleanUp());
    this.#isLent = true;
    return { silenceSeconds: SILENT_SECONDS, ...options, env: { DOCKER_HOST: host, ...options.env } };
  }

  /** The ids of the containers, running or not, whose image is named after the project. */
  async containers({ prefix }: RegistryProject, signal = this.#session.signal): Promise<string[]> {
    const rows = await this.#list(["container", "ls", "--all", "--format={{.ID}} {{.Image}}"], signal);
    return rows.flatMap(([id = "", image]) => (image?.startsWith(`${prefix}/`) ? id : []));
  }

  get #access(): EngineAccess {
    const { engine } = this.#session.run.environment;
    if (engine) return engine;
    throw new Error("a scenario that uses the container engine needs env:engine");
  }

  async #list(args: string[], signal: AbortSignal): Promise<string[][]> {
    const { file, host } = this.#access;
    const text = await runOrThrow(file, args, { env: { DOCKER_HOST: host }, signal });
    return text.split("\n").map((line) => line.split(" "));
  }

  // By name and never by id, because pack gives the same source the same image in every project.
  async #cleanUp(): Promise<void> {
    const { file, host } = this.#access;
    const signal = AbortSignal.timeout(CLEAN_UP_SECONDS * 1000);
    // Removing an image's tag takes its digests with it, so some of these names may be gone by their turn.
    const remove = async (kind: string, names: string[]): Promise<unknown> =>
      names.length > 0 && runProcess(file, [kind, "rm", "--force", ...names], { env: { DOCKER_HOST: host }, signal });
    const [images, volumes] = await Promise.all([
      this.#list(["image", "ls", "--digests", "--format={{.Repository}} :{{.Tag}} @{{.Digest}}"], signal),
      this.#list(["volume", "ls", "--quiet"], signal),
    ]);
    for (const project of this.#registry.projects) {
      const named = images
        .filter(([repository]) => repository?.startsWith(`${project.prefix}/`))
        .flatMap(([repository, ...ends]) =>
          ends.filter((end) => !end.endsWith("<none>")).map((end) => repository + end),
        );
      const caches = volumes.flat().filter((name) => name.startsWith(`pack-cache-${project.name}_`));
      await remove("container", await this.containers(project, signal));
      await remove("image", named);
      await remove("volume", caches);
    }
  }
}
