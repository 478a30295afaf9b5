const BURST_BYTES = 4 * 1024 * 1024;
const BYTES_PER_SECOND = 128 * 1024;
/** Passing on a line costs about this much, however short it is. */
const LEAST_COST = 256;

/** How much a subject may log. All of it is kept and searched, so one that logs without end has to be cut off. */
export class OutputBudget {
  static readonly excess = "more than 4 MiB or 16,384 lines beyond a steady 128 KiB or 512 lines a second";
  #left = BURST_BYTES;
  #since = performance.now();

  /** False once the budget is overdrawn, and from then on. */
  spend(text: string): boolean {
    if (this.#left < 0) return false;
    const now = performance.now();
    const earned = ((now - this.#since) / 1000) * BYTES_PER_SECOND;
    this.#since = now;
    this.#left = Math.min(this.#left + earned, BURST_BYTES) - Math.max(text.length, LEAST_COST);
    return this.#left >= 0;
  }
}
