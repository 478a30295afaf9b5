import { release } from "node:os";
import { type Env, runOrThrow, runProcess, startProcess } from "../../process/group.ts";
import { messageOf } from "../../util/errors.ts";
import { retrying } from "../../util/retry.ts";
import { soundsPassing } from "../registry-retry.ts";
import { inMirror } from "../settings.ts";
import { withDeadline } from "../steps.ts";
import { findOnPath } from "../tools/executables.ts";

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
  /** False for an engine in a virtual machine. */
  sharesKernel: boolean;
  /** Podman's API socket, which testcontainers needs. */
  socket?: string | undefined;
}

const ANSWER_SECONDS = 10;

/** The first engine that answers. Otherwise it throws, saying what to do. */
export async function findEngine(env: Env, wanted: string | undefined, signal: AbortSignal): Promise<Engine> {
  const problems: string[] = [];
  for (const name of wanted ? [wanted] : ["docker", "podman"]) {
    const file = findOnPath(name, env);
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

/** Runs a command that pulls an image, and again if that was throttled or broke off. */
export function enginePull(engine: Engine, args: string[], signal: AbortSignal): Promise<string> {
  const pull = (): Promise<string> => engineRun(engine, args, signal);
  return retrying(pull, (error) => (soundsPassing(messageOf(error)) ? {} : undefined), signal);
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
  if (!(await engineHas(engine, source, signal))) await enginePull(engine, ["pull", "--quiet", source], signal);
  return source;
}

/**
 * Points testcontainers at the engine that kind uses, and resolves with its address. testcontainers knows nothing of
 * Docker's contexts, and has no option for it.
 */
export async function shareEngine(engine: Engine, signal: AbortSignal): Promise<string> {
  const host = engine.env.DOCKER_HOST || (await socketOf(engine, signal));
  // biome-ignore lint/style/noProcessEnv: testcontainers reads only the process's own environment.
  if (host) process.env.DOCKER_HOST = host;
  return host;
}

/** Why the engine cannot push to a registry that speaks plain HTTP on this machine's loopback. */
export function whyNoPush({ name, sharesKernel, rootless }: Engine, host: string): string | undefined {
  if (!sharesKernel) return `${name} runs in a virtual machine`;
  if (name === "podman") return "podman would have to be told to trust the registry";
  if (!host.startsWith("unix://")) return `${name} is not reached through a socket of this machine`;
  return rootless ? `a rootless ${name} has a loopback of its own` : undefined;
}

export async function socketOf(engine: Engine, signal: AbortSignal, system = process.platform): Promise<string> {
  const ask = async (topic: string, format: string): Promise<string> =>
    (await engineRun(engine, [topic, "inspect", "--format", format], signal)).trim();
  if (engine.name !== "podman") return ask("context", "{{.Endpoints.docker.Host}}");
  // On macOS, `podman info` reports the path inside the virtual machine. Without a default machine, Docker's may do.
  const path =
    system === "linux" ? engine.socket : await ask("machine", "{{.ConnectionInfo.PodmanSocket.Path}}").catch(() => "");
  return path ? path.replace(/^(unix:\/\/)?/, "unix://") : "";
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
  KernelVersion?: string;
  SecurityOptions?: string[] | null;
  host?: {
    arch: string;
    cpus: number;
    kernel?: string;
    security?: { rootless?: boolean };
    remoteSocket?: { path?: string };
  };
  version?: { Version: string };
}

// Told apart by their answers, because `docker` is often a link to Podman.
function describe(info: Info): Omit<Engine, "file" | "env"> | undefined {
  if (info.host && info.version) {
    const { arch: architecture, cpus, security, remoteSocket } = info.host;
    const rootless = security?.rootless ?? false;
    const machine = { architecture, cpus, rootless, sharesKernel: info.host.kernel === release() };
    return { name: "podman", version: info.version.Version, ...machine, socket: remoteSocket?.path };
  }
  const { ServerVersion: version, Architecture: machine = "", NCPU: cpus = 1 } = info;
  const architecture = { x86_64: "amd64", aarch64: "arm64" }[machine] ?? machine;
  const rootless = info.SecurityOptions?.includes("name=rootless") ?? false;
  const sharesKernel = info.KernelVersion === release();
  return version ? { name: "docker", version, architecture, cpus, rootless, sharesKernel } : undefined;
}
