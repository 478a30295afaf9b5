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

interface Waiter {
  mode: Mode;
  weight: number;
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
  acquire(mode: Mode, weight = 1): Promise<Turn> {
    return new Promise((grant, refuse) => {
      this.#waiting.push({ mode, weight, grant, refuse });
      // Scenarios arrive in a burst. Seeing all of it first gives the best order.
      setImmediate(() => this.#dispatch());
    });
  }

  refuseWaiting(error: Error): void {
    for (const waiter of this.#waiting.splice(0)) waiter.refuse(error);
  }

  #dispatch(): void {
    for (let waiter = this.#next(); waiter; waiter = this.#next()) {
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
  }

  #next(): Waiter | undefined {
    const running = [...this.#running];
    const current = running.find(({ mode }) => mode !== "none")?.mode;
    const load = running.reduce((sum, { weight }) => sum + weight, 0);
    if (current === "alone" || load >= this.#capacity) return undefined;
    const waiter = (mode: Mode | undefined): Waiter | undefined => this.#waiting.find((other) => other.mode === mode);
    const phase = current ?? PHASES.find(waiter);
    // Those that need no operator fill the gaps while a phase drains.
    if (phase === "alone") return waiter("none") ?? (running.length === 0 ? waiter(phase) : undefined);
    return waiter(phase) ?? waiter("none");
  }
}
