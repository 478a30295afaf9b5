import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { DisposableStack } from "@whatwg-node/disposablestack";
import { type Failure, subjectDown } from "../contract/failure.ts";
import type { OperatorOutput } from "../environments/services.ts";
import { type Access, writeKubeconfig } from "../kube/kubeconfig.ts";
import { reservePort } from "../net/listen.ts";
import { type Exit, type RunningProcess, startProcess } from "../process/group.ts";
import { poll } from "../util/poll.ts";
import { type CloneDirectoryState, prefixFailure, provideCloneDirectory } from "./clone-directory.ts";
import { type HomeState, homeFailure, provideHome } from "./home.ts";
import { type Launcher, writeLauncher } from "./launcher.ts";
import { followCalls } from "./operator-calls.ts";
import { type ContainerSettings, containerSettings } from "./operator-container.ts";
import { OperatorLines } from "./operator-output.ts";
import type { Subjects } from "./subjects.ts";

export interface OperatorProcessOptions {
  subjects: Subjects;
  /** A directory for its home, temporary files and kubeconfig. */
  dir: string;
  access: Access;
  env: Record<string, string>;
  args?: string[] | undefined;
  cli?: CliChange | undefined;
  /** Gives it a private clone directory in that state, if its descriptor names one. */
  cloneDirectory?: CloneDirectoryState | undefined;
  home?: HomeState | undefined;
  /** Gives it no `func`, and lets it download one. `env` must then keep it from every server but the run's own. */
  downloadsCli?: boolean | undefined;
  patience: number;
  onOutput: (output: OperatorOutput) => void;
  signal: AbortSignal;
}

/** How the `func` that an operator finds differs from the plain one. */
export type CliChange = Pick<Launcher, "env" | "before">;

/** Where an operator keeps files, as they are seen from outside. */
export interface OperatorDirs {
  homeDir: string;
  /** Its TMPDIR. */
  tempDir: string;
  /** Its clone directory, if its descriptor names one. */
  cloneDir: string | undefined;
}

export interface OperatorProcess extends RunningProcess, OperatorDirs {
  healthUrl: string;
  metricsUrl: string;
  /** Replaces the `func` that it runs, as an upgrade would. */
  changeCli(change: CliChange): Promise<void>;
  /** Reports the CLI calls that it has made so far. */
  flush(): void;
  /** Ends it so that it, and the calls that it is making, write their coverage. */
  windDown(): Promise<Exit>;
  /** Says so if another program bound one of its ports first. That is no fault of the operator's. */
  portClash(): Error | undefined;
  /** What to tell a scenario once it has ended unasked. */
  downfall(exit: Exit): Failure;
}

const START_LIMIT_MS = 60_000;
const WIND_DOWN_MS = 10_000;

/** Starts the operator with upstream's flags, and resolves once its liveness probe answers. */
export async function startOperatorProcess(options: OperatorProcessOptions, portTries = 3): Promise<OperatorProcess> {
  const { subjects, dir, onOutput } = options;
  const { command, cloneDirectory, cloneVariable } = subjects.operator;
  if (!command) throw new Error("this operator cannot be run as a process");
  const paths = { temp: join(dir, "tmp"), cli: join(dir, "cli"), calls: join(dir, "calls") };
  // An earlier operator's calls have been reported.
  await rm(paths.calls, { recursive: true, force: true });
  await Promise.all(Object.values(paths).map((path) => mkdir(path, { recursive: true })));
  // What an operator leaves in a private one goes with the run.
  const usual = cloneDirectory && subjects.features.present.includes("operator:clone-directory") ? "empty" : undefined;
  const state = options.cloneDirectory ?? usual;
  const clones = cloneDirectory ? await provideCloneDirectory(cloneDirectory, dir, state) : undefined;
  const named = cloneVariable && options.cloneDirectory ? { [cloneVariable]: join(dir, "clones") } : undefined;
  if (named && options.cloneDirectory === "empty") await mkdir(join(dir, "clones"), { recursive: true });
  const home = await provideHome(dir, options.home);
  const [file = "", ...firstArgs] = [...(clones?.prefix ?? []), ...home.prefix, ...command];
  const changeCli = ({ env, before }: CliChange): Promise<void> =>
    writeLauncher(join(paths.cli, "func"), {
      command: subjects.operatorCli.command,
      env: { ...subjects.operatorCli.env, ...env },
      before,
      callsDir: paths.calls,
    });
  const kubeconfig = join(dir, "kubeconfig");
  using ports = new DisposableStack();
  const health = `127.0.0.1:${ports.use(await reservePort()).port}`;
  const metrics = `127.0.0.1:${ports.use(await reservePort()).port}`;
  await Promise.all([
    options.downloadsCli || changeCli(options.cli ?? {}),
    writeKubeconfig(kubeconfig, options.access),
  ]);

  const output = new OperatorLines(onOutput, () => running.kill("SIGKILL"));
  const lines = { stdout: output.stream(), stderr: output.stream() };
  const flags = [
    `--func-cli-path=${paths.cli}`,
    ...(options.downloadsCli ? [] : ["--disable-func-cli-update"]),
    `--health-probe-bind-address=${health}`,
    `--metrics-bind-address=${metrics}`,
    "--metrics-secure=false",
    ...(options.args ?? []),
  ];
  const own = ownSettings(options, [...command, ...flags]);
  const running: RunningProcess = startProcess(file, [...firstArgs, ...flags, ...own.args], {
    cwd: options.home === "absent" ? dir : home.path,
    env: {
      ...own.env,
      ...subjects.baseEnv,
      HOME: home.path,
      TMPDIR: paths.temp,
      KUBECONFIG: kubeconfig,
      ...subjects.operator.env,
      ...named,
      ...options.env,
    },
    onOutput: (text, stream) => output.flood ?? lines[stream].write(text),
  });
  const exited = running.exited.then(async (exit) => {
    await Promise.allSettled(Object.values(lines).map((stream) => finished(stream.end(), { readable: false })));
    return exit;
  });
  const lastLines = (): string => running.tail().trimEnd().split("\n").slice(-5).join("\n");
  const downfall = ({ code }: Exit, started = true): Failure => {
    if (output.flood) return subjectDown("operator", "down", `was cut off: ${output.flood}`, lastLines());
    return started
      ? subjectDown("operator", "down", `exited with ${code}`, running.tail())
      : subjectDown("operator", "not-started", `it exited with ${code}`, running.tail());
  };
  // An operator may bind its metrics port long after it has come alive.
  const held = ports.move();
  void running.exited.then(() => held.dispose());
  const { flush, isCalling } = held.use(followCalls(paths.calls, onOutput));
  const healthUrl = `http://${health}`;
  const portClash = (): Error | undefined => {
    const complaints = running.tail().match(/^.*address already in use.*$/gim) ?? [];
    const taken = [health, metrics].find((address) => complaints.some((line) => line.includes(`${address}`)));
    return taken ? new Error(`another program took ${taken}, which was meant for the operator`) : undefined;
  };
  try {
    await awaitAlive({ ...running, exited }, healthUrl, (exit) => downfall(exit, false), options);
  } catch (error) {
    await running.stop(0);
    const clash = portClash();
    if (clash && portTries > 1) return startOperatorProcess(options, portTries - 1);
    throw clash ?? prefixFailure(running.tail()) ?? homeFailure(running.tail()) ?? error;
  }
  const windDown = async (): Promise<Exit> => {
    const limit = WIND_DOWN_MS * options.patience;
    // An operator that is told to stop kills its calls. So it is frozen until they have ended by themselves.
    running.killLeader("SIGSTOP");
    running.kill("SIGTERM");
    const isIdle = async (): Promise<boolean> => {
      flush();
      return !isCalling();
    };
    await poll(isIdle, limit, new AbortController().signal).finally(() => running.killLeader("SIGCONT"));
    // It has had its signal, and would take a second one for an order to exit at once.
    const timer = setTimeout(() => running.kill("SIGKILL"), limit);
    return exited.finally(() => clearTimeout(timer));
  };
  const metricsUrl = `http://${metrics}/metrics`;
  const dirs = { homeDir: home.path, tempDir: paths.temp, cloneDir: clones?.outside ?? (named && join(dir, "clones")) };
  return { ...running, exited, healthUrl, metricsUrl, ...dirs, changeCli, flush, windDown, portClash, downfall };
}

/** A binary that has borrowed the reference's manifest has no Deployment of its own. */
function ownSettings({ subjects, env }: OperatorProcessOptions, given: string[]): ContainerSettings {
  const { manifest } = subjects.operator;
  if (!manifest || !subjects.features.present.includes("operator:manifest")) return { args: [], env: {} };
  return containerSettings(manifest, env.SYSTEM_NAMESPACE ?? manifest.namespace, given);
}

async function awaitAlive(
  running: RunningProcess,
  url: string,
  downfall: (exit: Exit) => Failure,
  { signal, patience, subjects }: OperatorProcessOptions,
): Promise<void> {
  let exit: Exit | undefined;
  void running.exited.then((result) => (exit = result));
  const alive = async (): Promise<boolean> => {
    if (exit) throw downfall(exit);
    return fetch(`${url}/healthz`, { signal: AbortSignal.timeout(5_000) }).then(
      (response) => response.text().then(() => response.ok),
      () => false,
    );
  };
  const limit = subjects.debuggee ? Number.POSITIVE_INFINITY : START_LIMIT_MS * patience;
  if (await poll(alive, limit, signal)) return;
  throw subjectDown("operator", "not-started", "/healthz never answered", running.tail());
}
