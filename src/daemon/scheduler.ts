/**
 * What a scenario needs of the operator.
 * - `shared`: the run's operator, which watches every namespace.
 * - `none`: nothing, and it does not mind one running.
 * - `own`: the shared one stopped. It may start operators that watch only its own namespaces.
 * - `alone`: the shared one stopped, and no other scenario running.
 */
export type Mode = "shared" | "none" | "own" | "alone";

export interface Turn {
  /** Frees the turn's share of the capacity, and keeps the operator as it is. */
  relax(): void;
  release(): void;
}

/** How much a scenario is expected to take. */
export interface Size {
  weight?: number;
  /** Its deadline. Long ones start first, so that a phase does not end on one of them alone. */
  minutes?: number;
  /** Among those with one deadline, the lowest starts first. */
  rank?: number;
}

interface Waiter extends Required<Size> {
  mode: Mode;
  grant: (turn: Turn) => void;
  refuse: (error: Error) => void;
}

const PHASES: Mode[] = ["shared", "own", "alone"];

/** Lets scenarios run side by side, grouped by mode, so that the shared operator is stopped as seldom as possible. */
export class Scheduler {
  readonly #capacity: number;
  readonly #running = new Set<{ mode: Mode; weight: number }>();
  #waiting: Waiter[] = [];

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** A turn starts while any capacity is free, so that a heavy one is never held back by the light ones after it. */
  acquire(mode: Mode, { weight = 1, minutes = 0, rank = 0 }: Size = {}): Promise<Turn> {
    return new Promise((grant, refuse) => {
      const isAhead = (other: Waiter): boolean => (other.minutes - minutes || rank - other.rank) >= 0;
      const place = this.#waiting.findLastIndex(isAhead) + 1;
      this.#waiting.splice(place, 0, { mode, weight, minutes, rank, grant, refuse });
      // Scenarios arrive in a burst. Seeing all of it first gives the best order.
      setImmediate(() => this.#dispatch());
    });
  }

  /** Starts one more turn beyond the capacity, up to this limit. For when those that run only wait. */
  stretch(limit: number): void {
    const waiter = this.#next(limit);
    if (waiter) this.#start(waiter);
  }

  refuseWaiting(error: Error): void {
    for (const waiter of this.#waiting.splice(0)) waiter.refuse(error);
  }

  #dispatch(): void {
    for (let waiter = this.#next(); waiter; waiter = this.#next()) this.#start(waiter);
  }

  #start(waiter: Waiter): void {
    this.#waiting = this.#waiting.filter((other) => other !== waiter);
    const turn = { mode: waiter.mode, weight: waiter.weight };
    this.#running.add(turn);
    waiter.grant({
      relax: () => {
        turn.weight = 0;
        this.#dispatch();
      },
      release: () => {
        this.#running.delete(turn);
        this.#dispatch();
      },
    });
  }

  #next(limit = this.#capacity): Waiter | undefined {
    const running = [...this.#running];
    const current = running.find(({ mode }) => mode !== "none")?.mode;
    const load = running.reduce((sum, { weight }) => sum + weight, 0);
    if (current === "alone" || load >= limit) return undefined;
    const waiter = (mode: Mode | undefined): Waiter | undefined => this.#waiting.find((other) => other.mode === mode);
    const phase = current ?? PHASES.find(waiter);
    // Those that need no operator fill the gaps while a phase drains.
    if (phase === "alone") return waiter("none") ?? (running.length === 0 ? waiter(phase) : undefined);
    return waiter(phase) ?? waiter("none");
  }
}
