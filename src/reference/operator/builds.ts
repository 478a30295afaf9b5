import { messageOf } from "../../util/errors.ts";

export type BuildState =
  | { kind: "running" }
  | { kind: "succeeded" }
  | { kind: "failed"; message: string }
  /** It only waited for a build that an earlier operator process left running. */
  | { kind: "waited" };

export interface BuildSignals {
  /** The build is not wanted any more, so its PipelineRun should end too. */
  cancelled: AbortSignal;
  /** The operator is stopping. The PipelineRun goes on, for the next leader to adopt. */
  stopped: AbortSignal;
}

export type BuildJob = (signals: BuildSignals) => Promise<BuildState>;

/** The right to run one build. Disposal gives it back, unless the build was started. */
export interface Slot extends Disposable {
  start(job: BuildJob): void;
}

interface Running {
  cancel: AbortController;
  stop: AbortController;
  done: Promise<void>;
}

/** Runs builds beside the work queue, so that a long one holds up neither other Functions nor its own deletion. */
export class Builds implements AsyncDisposable {
  readonly timeoutMs: number;
  readonly #limit: number;
  readonly #wake: (key: string) => void;
  readonly #busyWorkloads = new Set<string>();
  readonly #waiting = new Map<string, string>();
  readonly #running = new Map<string, Running>();
  readonly #finished = new Map<string, BuildState>();

  /** `wake` is told of each Function whose build has ended, or that may now start one. */
  constructor({ limit, timeoutMs }: { limit: number; timeoutMs: number }, wake: (key: string) => void) {
    this.#limit = limit;
    this.timeoutMs = timeoutMs;
    this.#wake = wake;
  }

  stateOf(key: string): BuildState | undefined {
    return this.#running.has(key) ? { kind: "running" } : this.#finished.get(key);
  }

  /** Call it once a finished build's result is safe in the Function's status. */
  forget(key: string): void {
    this.#finished.delete(key);
  }

  /** Nothing when all slots are taken, or another Function is building the same workload. */
  reserve(key: string, workload: string): Slot | undefined {
    if (this.#busyWorkloads.size >= this.#limit || this.#busyWorkloads.has(workload)) {
      this.#waiting.set(key, workload);
      return undefined;
    }
    this.#busyWorkloads.add(workload);
    let started = false;
    return {
      start: (job) => {
        started = true;
        this.#start(key, workload, job);
      },
      [Symbol.dispose]: () => {
        if (!started) this.#busyWorkloads.delete(workload);
      },
    };
  }

  /** Wakes as many waiting Functions as there are free slots. Call it after each pass, which may have left one unused. */
  offerSlots(): void {
    let free = this.#limit - this.#busyWorkloads.size;
    for (const [key, workload] of this.#waiting) {
      if (free <= 0) return;
      if (this.#busyWorkloads.has(workload)) continue;
      free--;
      this.#waiting.delete(key);
      this.#wake(key);
    }
  }

  /** Resolves once the build, if there is one, has ended. */
  async cancel(key: string, why: string): Promise<void> {
    const running = this.#running.get(key);
    running?.cancel.abort(new Error(why));
    await running?.done;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const running = [...this.#running.values()];
    for (const { stop } of running) stop.abort();
    await Promise.all(running.map(({ done }) => done));
  }

  #start(key: string, workload: string, job: BuildJob): void {
    const [cancel, stop] = [new AbortController(), new AbortController()];
    const deadline = setTimeout(
      () => cancel.abort(new Error(`it took over ${this.timeoutMs / 1000}s`)),
      this.timeoutMs,
    );
    const done = job({ cancelled: cancel.signal, stopped: stop.signal })
      .catch((error): BuildState => ({ kind: "failed", message: messageOf(error) }))
      .then((state) => {
        clearTimeout(deadline);
        this.#running.delete(key);
        this.#busyWorkloads.delete(workload);
        this.#finished.set(key, state);
        this.#wake(key);
      });
    this.#running.set(key, { cancel, stop, done });
  }
}
