import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { extract } from "tar";
import { type Env, type RunningProcess, startProcess } from "../../../process/group.ts";
import { UsageError } from "../../../util/errors.ts";
import { poll } from "../../../util/poll.ts";
import type { Variable } from "../../func-yaml/index.ts";
import { FUNCTION_DIR, LAUNCHER, launcher } from "../../image/assemble.ts";
import { shippedMiddleware } from "../../image/middleware.ts";
import { launchOf } from "../../image/project.ts";
import type { Context } from "../context.ts";
import { parseDuration } from "../duration.ts";
import type { Flags } from "../flags.ts";
import { type HeldAddress, holdAddress } from "../local-address.ts";
import { buildLocally } from "../local-build.ts";
import { functionDir, loadLocalFunction } from "../local-function.ts";
import { claimRunDirectory } from "../local-runs.ts";
import { checkSettings, refuseUnbuildable } from "../settings.ts";
import { applyEnvFlags, containerVariables } from "../variables.ts";

const START_TIMEOUT_MS = 60_000;
/** How long the function's shutdown hook may take. */
const STOP_MS = 5_000;

export async function run(flags: Flags, context: Context): Promise<void> {
  const local = await loadLocalFunction(functionDir(flags, context));
  const { dir, config } = local;
  checkSettings(flags, config, context);
  refuseUnbuildable(flags, config);
  const isJson = flags.boolean("json");
  const variables = localVariables(applyEnvFlags(config.run.envs, flags.all("env")), context.env);
  const timeoutMs = parseDuration(config.run.startTimeout ?? "0s", "run.startTimeout") || START_TIMEOUT_MS;

  await using address = await holdAddress(flags.text("address"));
  const middleware = shippedMiddleware(context.home, context.env.FUNC_REF_MIDDLEWARE_VERSION);
  await using root = await claimRunDirectory(dir);
  const [cwd, start] = [join(root.path, FUNCTION_DIR), join(root.path, LAUNCHER)];
  await buildLocally(flags, local, cwd, context);
  await extract({ file: middleware.archive, cwd: root.path, filter: isLoadable });
  const { entry, env } = await launchOf(cwd);
  await writeFile(start, keepTo(address) + launcher(entry, env));

  await address[Symbol.asyncDispose]();
  const { host, port, url } = address;
  const running = startProcess(process.execPath, [start], {
    cwd,
    env: { ...env, ...variables, PORT: String(port), FUNC_PORT: String(port) },
    onOutput: (text) => context.say(text.trimEnd()),
  });
  try {
    await untilReady(
      running,
      url + (config.deploy.healthEndpoints.readiness ?? "/health/readiness"),
      timeoutMs,
      context,
    );
    await root.announce(url);
    if (isJson) context.print(`${JSON.stringify({ address: url, host, port: String(port) })}\n`);
    else context.say(`Function running on ${url}`);
    if (!context.signal.aborted) await Promise.race([once(context.signal, "abort"), failure(running)]);
  } finally {
    await running.stop(STOP_MS);
  }
}

/** The shell's variables but the registry's login, and the function's over them. */
function localVariables(variables: Variable[], shell: Env): Env {
  const { env, envFrom } = containerVariables(variables, shell);
  const remote = envFrom.length > 0 ? "a variable" : env.find(({ valueFrom }) => valueFrom)?.name;
  if (remote) throw new UsageError(`${remote} comes from a Secret or a ConfigMap, which only a deployed function has`);
  const { FUNC_PASSWORD: _, FUNC_TOKEN: __, ...inherited } = shell;
  return { ...inherited, ...Object.fromEntries(env.map(({ name, value }) => [name, value])) };
}

/** Two thirds of the middleware's files are tests, types and documents. */
function isLoadable(path: string): boolean {
  return /\.([cm]?js|json)$/.test(path) && !path.includes("/test/");
}

/** The middleware would listen on every interface. */
function keepTo({ host, port }: HeldAddress): string {
  return `{
  const { prototype } = require("node:net").Server;
  const { listen } = prototype;
  prototype.listen = function (options, ...rest) {
    const isOurs = Number(options?.port) === ${port};
    return listen.call(this, isOurs ? { ...options, host: ${JSON.stringify(host)} } : options, ...rest);
  };
}
`;
}

async function failure(running: RunningProcess): Promise<never> {
  throw new Error(`the function exited with ${(await running.exited).code}`);
}

async function untilReady(running: RunningProcess, probe: string, timeoutMs: number, context: Context): Promise<void> {
  const exited = new AbortController();
  failure(running).catch((error) => exited.abort(error));
  const signal = AbortSignal.any([context.signal, exited.signal]);
  const deadline = AbortSignal.timeout(timeoutMs);
  const isReady = (): Promise<boolean> =>
    fetch(probe, { signal: AbortSignal.any([signal, deadline]) }).then(
      ({ ok }) => ok,
      () => false,
    );
  const ready = await poll(isReady, timeoutMs, signal).finally(() => signal.throwIfAborted());
  if (!ready) throw new Error(`the function was not ready within ${timeoutMs / 1000}s`);
}
