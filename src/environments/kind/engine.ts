import { messageOf } from "../../process/errors.ts";
import { type Env, runOrThrow, runProcess, startProcess } from "../../process/group.ts";
import { inMirror } from "../settings.ts";
import { withDeadline } from "../steps.ts";
import { which } from "../tools/executables.ts";

/** Docker or Podman, through its command. */
export interface Engine {
  name: string;
  file: string;
  /** The user's, which says how to reach the engine. */
  env: Env;
  version: string;
  architecture: string;
  cpus: number;
  rootless: boolean;
  /** Podman's API socket, which testcontainers needs. */
  socket?: string | undefined;
}

const ANSWER_SECONDS = 10;

/** The first engine that answers. Otherwise it throws, saying what to do. */
export async function findEngine(env: Env, wanted: string | undefined, signal: AbortSignal): Promise<Engine> {
  const problems: string[] = [];
  for (const name of wanted ? [wanted] : ["docker", "podman"]) {
    const file = which(name, env);
    try {
      if (!file) throw new Error("it is not on PATH");
      const info = await withDeadline(
        ANSWER_SECONDS,
        () => "it does not answer",
        signal,
        (signal) => runProcess(file, ["info", "--format", "{{json .}}"], { env, signal }),
      );
      const described = info.code === 0 ? describe(JSON.parse(info.stdout)) : undefined;
      if (!described) throw new Error(info.stderr.trim().split("\n")[0] || "it is not running");
      return { file, env, ...described };
    } catch (error) {
      signal.throwIfAborted();
      problems.push(`\n  ${name}: ${messageOf(error)}`);
    }
  }
  const advice = "Install and start Docker or Podman, or use --env embedded, which needs neither.";
  throw new Error(`kind needs a container engine. ${advice}${problems.join("")}`);
}

export function engineRun(engine: Engine, args: string[], signal: AbortSignal, input?: string): Promise<string> {
  return runOrThrow(engine.file, args, { env: engine.env, signal, input });
}

export async function engineHas(engine: Engine, image: string, signal: AbortSignal): Promise<boolean> {
  return (await runProcess(engine.file, ["image", "inspect", image], { env: engine.env, signal })).code === 0;
}

/** The name under which the engine has an image, after pulling it if need be. */
export async function engineImage(
  engine: Engine,
  image: string,
  mirror: URL | undefined,
  signal: AbortSignal,
): Promise<string> {
  if (await engineHas(engine, image, signal)) return image;
  const source = inMirror(image, mirror);
  if (!(await engineHas(engine, source, signal))) await engineRun(engine, ["pull", "--quiet", source], signal);
  return source;
}

/** Points testcontainers at the engine that kind uses. It knows nothing of Docker's contexts, and has no option for it. */
export async function shareEngine(engine: Engine, signal: AbortSignal): Promise<void> {
  const context = ["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"];
  // Podman on macOS reports the path inside its virtual machine.
  const podman = process.platform === "linux" && engine.socket ? engine.socket.replace(/^(unix:\/\/)?/, "unix://") : "";
  const host =
    engine.env.DOCKER_HOST || (engine.name === "podman" ? podman : (await engineRun(engine, context, signal)).trim());
  // biome-ignore lint/style/noProcessEnv: testcontainers reads only the process's own environment.
  if (host) process.env.DOCKER_HOST = host;
}

/** Resolves `failure` when one of the containers stops. */
export function watchContainers(engine: Engine, names: string[]): AsyncDisposable & { failure: Promise<Error> } {
  const waits = names.map((name) => ({ name, wait: startProcess(engine.file, ["wait", name], { env: engine.env }) }));
  let disposed = false;
  return {
    failure: new Promise((resolve) => {
      for (const { name, wait } of waits) {
        void wait.exited.then(() => disposed || resolve(new Error(`container ${name} stopped: ${wait.tail().trim()}`)));
      }
    }),
    [Symbol.asyncDispose]: async () => {
      disposed = true;
      await Promise.all(waits.map(({ wait }) => wait.stop(0)));
    },
  };
}

interface Info {
  ServerVersion?: string;
  Architecture?: string;
  NCPU?: number;
  SecurityOptions?: string[] | null;
  host?: { arch: string; cpus: number; security?: { rootless?: boolean }; remoteSocket?: { path?: string } };
  version?: { Version: string };
}

// Told apart by their answers, because `docker` is often a link to Podman.
function describe(info: Info): Omit<Engine, "file" | "env"> | undefined {
  if (info.host && info.version) {
    const { arch: architecture, cpus, security, remoteSocket } = info.host;
    const rootless = security?.rootless ?? false;
    return { name: "podman", version: info.version.Version, architecture, cpus, rootless, socket: remoteSocket?.path };
  }
  const { ServerVersion: version, Architecture: machine = "", NCPU: cpus = 1 } = info;
  const architecture = { x86_64: "amd64", aarch64: "arm64" }[machine] ?? machine;
  const rootless = info.SecurityOptions?.includes("name=rootless") ?? false;
  return version ? { name: "docker", version, architecture, cpus, rootless } : undefined;
}
