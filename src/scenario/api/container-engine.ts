import type { EngineAccess } from "../../environments/environment.ts";
import { runOrThrow, runProcess } from "../../process/group.ts";
import { poll } from "../../util/poll.ts";
import type { Session } from "../engine/session.ts";
import type { CliOptions } from "./cli.ts";
import type { Registry, RegistryProject } from "./registry.ts";

// The first build pulls a builder image of a gigabyte, and prints nothing meanwhile.
const SILENT_SECONDS = 300;
const CLEAN_UP_SECONDS = 120;
// A container that removes itself is listed until it has done so.
const GOING_SECONDS = 2;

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

  async #cleanUp(): Promise<void> {
    const { file, host } = this.#access;
    const signal = AbortSignal.timeout(CLEAN_UP_SECONDS * 1000);
    const complaints = new Map<string, string>();
    let left = await this.#leftovers(signal);
    for (const { kind, names } of left) {
      // Its exit code says little: removing an image's tag takes its digests with it, which are then not found.
      const removal = await runProcess(file, [kind, "rm", "--force", ...names], { env: { DOCKER_HOST: host }, signal });
      complaints.set(kind, removal.stderr);
    }
    const isClean = async (): Promise<boolean> => {
      left = await this.#leftovers(signal);
      return left.length === 0;
    };
    if (await poll(isClean, GOING_SECONDS * 1000 * this.#session.run.patience, signal)) return;
    const what = left.flatMap(({ kind, names }) => names.map((name) => `the ${kind} ${name}`));
    const why = left.map(({ kind }) => complaints.get(kind)).join("");
    throw new Error(`the container engine still has ${what.join(", ")}\n${why}`.trim());
  }

  /** In the order of removal. Images go by name, because pack gives the same source the same id in every project. */
  async #leftovers(signal: AbortSignal): Promise<{ kind: string; names: string[] }[]> {
    const { projects } = this.#registry;
    const [containers, images, volumes] = await Promise.all([
      Promise.all(projects.map((project) => this.containers(project, signal))),
      this.#list(["image", "ls", "--digests", "--format={{.Repository}} :{{.Tag}} @{{.Digest}}"], signal),
      this.#list(["volume", "ls", "--quiet"], signal),
    ]);
    const named = images
      .filter(([repository]) => projects.some(({ prefix }) => repository?.startsWith(`${prefix}/`)))
      .flatMap(([repository, ...ends]) => ends.filter((end) => !end.endsWith("<none>")).map((end) => repository + end));
    const caches = volumes.flat().filter((each) => projects.some(({ name }) => each.startsWith(`pack-cache-${name}_`)));
    return [
      { kind: "container", names: containers.flat() },
      { kind: "image", names: named },
      { kind: "volume", names: caches },
    ].filter(({ names }) => names.length > 0);
  }
}
