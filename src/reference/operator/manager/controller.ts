import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { refOf } from "../../../kube/objects.ts";
import { hasStatus } from "../../../kube/transport.ts";
import { WorkQueue } from "../../../kube/work-queue.ts";
import { messageOf } from "../../../util/errors.ts";
import { Builds } from "../builds.ts";
import type { Pass } from "../context.ts";
import { downloadCli } from "../func-download.ts";
import type { Flags } from "../options.ts";
import { Problem } from "../problem.ts";
import { reconcile } from "../reconcile.ts";
import { CONTROLLER } from "./metrics.ts";
import { Watches } from "./watches.ts";

export interface ControllerOptions extends Pick<Pass, "kube" | "cli" | "metrics" | "env" | "log" | "systemNamespace"> {
  flags: Flags;
  namespaces: string[];
}

export interface Controller extends AsyncDisposable {
  readonly ready: boolean;
}

/** Catches what no watch tells of, such as a workload of an unknown deployer. A pass that finds no change writes nothing. */
const RESYNC_MS = 600_000;

/** Starts to reconcile Functions. Disposal stops every pass and every CLI process. */
export async function startController(options: ControllerOptions): Promise<Controller> {
  const { kube, metrics, log, flags } = options;
  await using owned = new AsyncDisposableStack();
  const passes = new Map<string, AbortController>();
  let started = false;
  const wake = (key: string, obsolete = false): void => {
    if (obsolete) passes.get(key)?.abort();
    if (started) queue.add(key);
  };
  const wakeAll = (): void => {
    for (const key of watches.keys()) wake(key);
  };
  const watches = owned.use(new Watches({ ...options, wake }));
  const builds = owned.use(new Builds({ limit: flags.maxConcurrentBuilds, timeoutMs: flags.buildTimeout }, wake));

  const runPass = async (key: string): Promise<void> => {
    const { namespace = "", name } = refOf(key);
    const stop = new AbortController();
    passes.set(key, stop);
    watches.untrack(key);
    const pass: Pass = {
      ...options,
      builds,
      namespace,
      log: log.child({ namespace, name }),
      signal: stop.signal,
      follow: (resource, ref) => {
        watches.track(key, resource, ref);
        return kube.find(resource, ref);
      },
      neighbours: () => watches.neighbours(key, namespace),
    };
    const stopTimer = metrics.reconcileDuration.startTimer(CONTROLLER);
    metrics.activeWorkers.inc(CONTROLLER);
    try {
      const { afterMs, problem } = await reconcile(pass, name);
      if (afterMs !== undefined) queue.addAfter(key, afterMs);
      if (problem) throw problem;
      metrics.reconciles.inc({ ...CONTROLLER, result: afterMs === undefined ? "success" : "requeue_after" });
      pass.log.debug("reconciled");
    } catch (error) {
      if (!stop.signal.aborted) throw error;
    } finally {
      passes.delete(key);
      stopTimer();
      metrics.activeWorkers.dec(CONTROLLER);
      metrics.queueDepth.set({ ...CONTROLLER, name: "function" }, queue.depth);
      builds.offerSlots();
    }
  };

  const queue: WorkQueue = owned.use(
    new WorkQueue({
      reconcile: runPass,
      concurrency: flags.maxConcurrentReconciles,
      minBackoffMs: 250,
      maxBackoffMs: 300_000,
      onError: (key, error) => {
        metrics.reconciles.inc({ ...CONTROLLER, result: "error" });
        metrics.reconcileErrors.inc(CONTROLLER);
        // A Problem was logged when it reached the status, and a conflict is nobody's fault.
        const level = error instanceof Problem || hasStatus(error, 409) ? "debug" : "error";
        log[level](refOf(key), `will try again: ${messageOf(error)}`);
      },
    }),
  );
  const stopping = new AbortController();
  const resync = setInterval(wakeAll, RESYNC_MS);
  owned.defer(() => {
    stopping.abort();
    clearInterval(resync);
    for (const pass of passes.values()) pass.abort();
  });

  const checkCli = cliChecker(options, stopping.signal, wakeAll);
  void Promise.all([watches.started(), checkCli()]).then(async () => {
    started = true;
    wakeAll();
    while (await delay(nextCheckMs(options), true, { signal: stopping.signal }).catch(() => false)) await checkCli();
  });

  const moved = owned.move();
  return {
    get ready(): boolean {
      return started && watches.seesFunctions;
    },
    [Symbol.asyncDispose]: () => moved.disposeAsync(),
  };
}

/** Asks func for its version. A new one may have made any Function outdated. */
function cliChecker(options: ControllerOptions, signal: AbortSignal, onChange: () => void): () => Promise<void> {
  const { cli, log, flags, env } = options;
  const releaseUrl = flags.disableFuncCliUpdate ? undefined : flags.funcCliReleaseUrl;
  const complain = (error: unknown): unknown => signal.aborted || log.error(messageOf(error));
  return async () => {
    const before = cli.release;
    if (releaseUrl) await downloadCli(releaseUrl, cli.file, env, signal).catch(complain);
    await cli.refresh(signal).catch(complain);
    const { release } = cli;
    if (release instanceof Error || isDeepStrictEqual(before, release)) return;
    log.info({ middleware: release.middlewareVersions }, `using func ${release.version}`);
    onChange();
  };
}

function nextCheckMs({ cli, flags }: ControllerOptions): number {
  return cli.release instanceof Error ? Math.min(flags.funcCliCheckInterval, 5_000) : flags.funcCliCheckInterval;
}
