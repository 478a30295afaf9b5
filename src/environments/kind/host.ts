// What kind needs of the machine that its engine runs on, and of the ports here.
import { once } from "node:events";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { freePort } from "../../net/listen.ts";
import { isLoopback, proxyFor } from "../../net/proxy.ts";
import { type Finished, runProcess } from "../../process/group.ts";
import { messageOf } from "../../util/errors.ts";
import type { Finding } from "../environment.ts";
import { runningDir } from "../tools/cache.ts";
import type { Engine } from "./engine.ts";
import type { KindSettings } from "./settings.ts";

/** Runs short containers to learn what only the engine knows. It must have the image, which needs `sh`. */
export interface Trial {
  engine: Engine;
  image: string;
  signal: AbortSignal;
}

function attempt({ engine, image, signal }: Trial, flags: string[], script: string): Promise<Finished> {
  const args = ["run", "--rm", "--pull=never", ...flags, "--entrypoint=sh", image, "-c", script];
  return runProcess(engine.file, args, { env: engine.env, signal });
}

/**
 * A new directory that the nodes can mount: in `dir`, or else in the cache, because Colima shares only the home
 * directory. Any other would be mounted empty, without an error.
 */
export async function sharedDirectory(
  trial: Trial,
  dir: string,
  cacheDir: string,
): Promise<{ path: string } & AsyncDisposable> {
  await using owned = new AsyncDisposableStack();
  const temporary = join(dir, "audit");
  await mkdir(temporary);
  const path = (await whyUnshared(trial, temporary)) ? owned.use(await runningDir(cacheDir)).path : temporary;
  const why = path !== temporary && (await whyUnshared(trial, path));
  if (why) {
    throw new Error(
      `${trial.engine.name} shares neither ${dir} nor ${cacheDir} with its containers (${why}). ` +
        "Set TMPDIR or FUNC_CONFORMANCE_CACHE_DIR to a directory that it shares, such as one in your home",
    );
  }
  const kept = owned.move();
  return { path, [Symbol.asyncDispose]: async () => kept.disposeAsync() };
}

async function whyUnshared(trial: Trial, dir: string): Promise<string | undefined> {
  await writeFile(join(dir, "mark"), "");
  // With the rights of a node, so that neither SELinux nor a mapping of users hides the file.
  const flags = ["--privileged", "--userns=host", "--network=none", `--volume=${dir}:/shared:ro`];
  const { code, stdout, stderr } = await attempt(trial, flags, "test -e /shared/mark || echo empty");
  await rm(join(dir, "mark"));
  if (code === 0) return stdout.includes("empty") ? "a mount of it is empty" : undefined;
  // Only an engine in a virtual machine refuses a mount. Any other fault is for kind to report.
  return trial.engine.sharesKernel ? undefined : stderr.trim().split("\n")[0] || `exit ${code}`;
}

/** The port of a function's URL if it can be had, because a Knative URL cannot name another. */
export async function chooseIngressPort(trial: Trial, wanted = 80): Promise<number> {
  return (await whyNotPort(trial.engine, trial, wanted)) ? freePort() : wanted;
}

async function whyNotPort(engine: Engine, trial: Trial | undefined, port: number): Promise<string | undefined> {
  if (engine.rootless && port < 1024) return `a rootless engine may not take port ${port}`;
  if (await isTaken(port)) return `port ${port} is taken`;
  // Docker Desktop on macOS takes a low port only if its privileged port mapping is allowed.
  if (engine.sharesKernel || !trial) return undefined;
  const { code } = await attempt(trial, [`--publish=127.0.0.1:${port}:80`], "true");
  return code === 0 ? undefined : `${engine.name} cannot publish port ${port}`;
}

// Only the engine may bind a low port, so whether it is free has to be found out by connecting.
async function isTaken(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  const taken = await once(socket, "connect").then(
    () => true,
    () => false,
  );
  socket.destroy();
  return taken;
}

export async function diagnosePorts(settings: KindSettings, engine: Engine, trial?: Trial): Promise<Finding[]> {
  const { registryPort, ingressPort } = settings;
  const taken = await isTaken(registryPort);
  const detail = `${registryPort}${taken ? " is taken; stop what has it, or set FUNC_CONFORMANCE_REGISTRY_PORT" : ""}`;
  // A rootless engine may have been allowed a low port that the user names.
  const why = await whyNotPort({ ...engine, rootless: engine.rootless && !ingressPort }, trial, ingressPort ?? 80);
  const consequence = ingressPort
    ? "change FUNC_CONFORMANCE_INGRESS_PORT"
    : "Kourier gets another, and scenarios that need env:direct-url are skipped";
  return [
    { subject: "registry port", ok: !taken, detail },
    {
      subject: "ingress port",
      ok: !(why && ingressPort),
      detail: why ? `${why}; ${consequence}` : `${ingressPort ?? 80}`,
    },
  ];
}

export async function diagnoseSharing(trial: Trial | undefined, dir: string, cacheDir: string): Promise<Finding> {
  const subject = "shared directory";
  if (!trial)
    return { subject, ok: true, detail: "not checked, as the node image is not pulled yet; a start checks it" };
  try {
    await using shared = await sharedDirectory(trial, dir, cacheDir);
    return { subject, ok: true, detail: shared.path.startsWith(dir) ? "TMPDIR" : cacheDir };
  } catch (error) {
    return { subject, ok: false, detail: messageOf(error) };
  }
}

/** kind hands the proxy variables to its nodes, whose loopback is their own. */
export function diagnoseProxy({ mirror }: KindSettings, { env }: Engine): Finding[] {
  const source = mirror ?? new URL("https://ghcr.io");
  const proxy = proxyFor(source, env);
  if (!proxy) return [];
  const ok = !isLoopback(proxy);
  const advice = ` is out of the nodes' reach, so they cannot pull from ${source.host}. Name the proxy by an address that containers reach`;
  return [{ subject: "proxy", ok, detail: proxy.host + (ok ? "" : advice) }];
}

/** Ubuntu's defaults, which kind's list of known issues calls too low for several nodes, and what it advises. */
const INOTIFY = { max_user_instances: [128, 512], max_user_watches: [8192, 524288] } as const;

/** Nothing for an engine in a virtual machine, which has limits of its own. */
export async function diagnoseInotify(
  engine: Engine,
  workers: number,
  dir = "/proc/sys/fs/inotify",
): Promise<Finding[]> {
  if (!engine.sharesKernel) return [];
  const limits = await Promise.all(
    Object.entries(INOTIFY).map(async ([name, [tooLow, advised]]) => {
      const value = Number(await readFile(join(dir, name), "utf8").catch(() => undefined));
      return { name, value, advised, ok: workers === 0 || !(value <= tooLow) };
    }),
  );
  const found = limits.map(({ name, value }) => `${name} is ${Number.isNaN(value) ? "unknown" : value}`).join(", ");
  const raise = limits.flatMap(({ ok, name, advised }) => (ok ? [] : [`fs.inotify.${name}=${advised}`])).join(" ");
  const advice = `. With ${workers + 1} nodes, pods may fail with "too many open files". Run \`sudo sysctl ${raise}\`, or set FUNC_CONFORMANCE_WORKERS=0`;
  return [{ subject: "inotify", ok: !raise, detail: found + (raise ? advice : "") }];
}
