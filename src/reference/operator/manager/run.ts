import { once } from "node:events";
import { resolve } from "node:path";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import pino, { type Logger } from "pino";
import { ambientClient } from "../../../kube/ambient.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { configMaps } from "../../../kube/core.ts";
import { hasStatus } from "../../../kube/transport.ts";
import type { Env } from "../../../process/group.ts";
import { FuncCli } from "../func-cli.ts";
import { CONFIG_MAP, LEASE, SYSTEM_NAMESPACE } from "../names.ts";
import { type Flags, parseNamespace, parseNamespaces } from "../options.ts";
import { type Controller, startController } from "./controller.ts";
import { serveMetrics, serveProbes } from "./endpoints.ts";
import { Election } from "./leader.ts";
import { Metrics } from "./metrics.ts";

export interface RunOptions {
  flags: Flags & { funcCliPath: string };
  env: Env;
  /** Asks for a graceful stop. */
  signal: AbortSignal;
  /** Must end the process at once: another leader may already be at work. */
  abandon(): never;
}

/** Runs the operator until it is told to stop. */
export async function runOperator({ flags, env, signal, abandon }: RunOptions): Promise<void> {
  const namespaces = parseNamespaces(env.WATCH_NAMESPACE ?? "");
  const systemNamespace = parseNamespace(env.SYSTEM_NAMESPACE?.trim() || SYSTEM_NAMESPACE);
  const log = createLogger(flags.zapLogLevel);
  const metrics = new Metrics();
  await using owned = new AsyncDisposableStack();
  const kube = owned.use(ambientClient(env));
  const election = flags.leaderElect ? new Election(kube, systemNamespace, flags.leaderElectLeaseDuration) : undefined;

  let controller: Controller | undefined;
  const whyNotReady = (): string | undefined => {
    if (election?.trouble) return `leader election fails: ${election.trouble}`;
    // A standby is ready, or a rolling update could never finish.
    return (controller ? controller.ready : election) ? undefined : "Functions have not been listed yet";
  };
  if (flags.metricsBindAddress) owned.use(await serveMetrics(flags.metricsBindAddress, flags, metrics, kube));
  if (flags.healthProbeBindAddress) owned.use(await serveProbes(flags.healthProbeBindAddress, whyNotReady));
  if (flags.createConfig) await createConfig(kube, systemNamespace);

  if (election) {
    log.info(`waiting for the Lease ${systemNamespace}/${LEASE}`);
    metrics.leading.set({ name: LEASE }, 0);
    const winning = owned.use(election).win(signal, (error) => {
      log.fatal(error.message);
      abandon();
    });
    await winning.catch((error: unknown) => signal.aborted || Promise.reject(error));
    metrics.leading.set({ name: LEASE }, 1);
  }
  if (signal.aborted) return;

  log.info({ namespaces: namespaces.length > 0 ? namespaces : "all", systemNamespace }, "watching Functions");
  const cli = new FuncCli(resolve(flags.funcCliPath, "func"), env);
  controller = owned.use(await startController({ kube, cli, metrics, env, log, flags, namespaces, systemNamespace }));
  if (!signal.aborted) await once(signal, "abort");
  log.info("stopping; builds that are under way go on, for the next leader to adopt");
}

function createLogger(level: string): Logger {
  const formatters = { level: (label: string): object => ({ level: label }) };
  // Synchronous, so that the last line before an exit is not lost.
  const destination = pino.destination({ dest: 2, sync: true });
  return pino({ level, base: null, formatters, timestamp: pino.stdTimeFunctions.isoTime }, destination);
}

async function createConfig(kube: KubeClient, namespace: string): Promise<void> {
  const metadata = { namespace, name: CONFIG_MAP };
  if (await kube.find(configMaps, metadata)) return;
  await kube.create(configMaps, { metadata, data: { autoUpdateMiddleware: "true" } }).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw new Error(`cannot create the ConfigMap ${CONFIG_MAP}`, { cause: error });
  });
}
