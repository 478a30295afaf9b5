export interface WorkQueueOptions {
  /** Brings one key to its wanted state. Throwing asks for another try after a back-off. */
  reconcile: (key: string, signal: AbortSignal) => Promise<void>;
  onError: (key: string, error: unknown) => void;
  concurrency: number;
  minBackoffMs?: number;
  maxBackoffMs?: number;
}

/** Runs each key on one worker at a time. A key that is added while it runs is run once more afterwards. */
export class WorkQueue implements AsyncDisposable {
  readonly #options: WorkQueueOptions;
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, { due: number; timer: NodeJS.Timeout }>();
  readonly #failures = new Map<string, number>();
  readonly #stop = new AbortController();

  constructor(options: WorkQueueOptions) {
    this.#options = options;
  }

  get depth(): number {
    return this.#waiting.size;
  }

  add(key: string): void {
    if (this.#stop.signal.aborted) return;
    this.#waiting.add(key);
    this.#dispatch();
  }

  /** Of several delays for one key, the one that ends first counts. */
  addAfter(key: string, ms: number): void {
    const due = Date.now() + ms;
    const pending = this.#timers.get(key);
    if (this.#stop.signal.aborted || (pending && pending.due <= due)) return;
    clearTimeout(pending?.timer);
    const timer = setTimeout(() => {
      this.#timers.delete(key);
      this.add(key);
    }, ms);
    this.#timers.set(key, { due, timer });
  }

  /** Aborts the running work, and waits for it to end. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    this.#waiting.clear();
    for (const { timer } of this.#timers.values()) clearTimeout(timer);
    await Promise.all(this.#running.values());
  }

  #dispatch(): void {
    for (const key of this.#waiting) {
      if (this.#running.size >= this.#options.concurrency) return;
      if (this.#running.has(key)) continue;
      this.#waiting.delete(key);
      // Deferred, so that the key counts as running before its work can add it again.
      const work = Promise.resolve()
        .then(() => this.#run(key))
        .finally(() => {
          this.#running.delete(key);
          this.#dispatch();
        });
      this.#running.set(key, work);
    }
  }

  async #run(key: string): Promise<void> {
    const { reconcile, onError, minBackoffMs = 50, maxBackoffMs = 30_000 } = this.#options;
    try {
      await reconcile(key, this.#stop.signal);
      this.#failures.delete(key);
    } catch (error) {
      if (this.#stop.signal.aborted) return;
      const failures = this.#failures.get(key) ?? 0;
      this.#failures.set(key, failures + 1);
      onError(key, error);
      this.addAfter(key, Math.min(minBackoffMs * 2 ** failures, maxBackoffMs));
    }
  }
}
