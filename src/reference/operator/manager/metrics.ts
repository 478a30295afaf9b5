import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";

type Definition = { name: string; help: string; labelNames: string[]; registers: Registry[] };

export const CONTROLLER = { controller: "function" };

/** Upstream's metrics, and those of controller-runtime that dashboards for it use. */
export class Metrics {
  readonly registry = new Registry();
  readonly deployDuration = new Histogram(this.#named("deploy_duration_seconds", "Time taken by func deploy"));
  readonly cloneDuration = new Histogram(this.#named("git_clone_duration_seconds", "Time taken to clone a repository"));
  readonly reconciles = new Counter(
    this.#named("controller_runtime_reconcile_total", "Passes over a Function", "controller", "result"),
  );
  readonly reconcileErrors = new Counter(
    this.#named("controller_runtime_reconcile_errors_total", "Passes that asked for a back-off", "controller"),
  );
  readonly reconcileDuration = new Histogram(
    this.#named("controller_runtime_reconcile_time_seconds", "Time taken by a pass", "controller"),
  );
  readonly activeWorkers = new Gauge(
    this.#named("controller_runtime_active_workers", "Passes under way", "controller"),
  );
  readonly queueDepth = new Gauge(
    this.#named("workqueue_depth", "Functions that wait for a pass", "controller", "name"),
  );
  readonly leading = new Gauge(this.#named("leader_election_master_status", "1 while holding the Lease", "name"));

  constructor() {
    for (const result of ["success", "error", "requeue_after"]) this.reconciles.inc({ ...CONTROLLER, result }, 0);
    this.reconcileErrors.inc(CONTROLLER, 0);
  }

  /** Adds the process's own figures. Sampling the event loop costs a little CPU all the time. */
  includeProcess(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 1000 });
  }

  #named(name: string, help: string, ...labelNames: string[]): Definition {
    return { name, help, labelNames, registers: [this.registry] };
  }
}
