import type { Writable } from "node:stream";
import split from "split2";
import type { OperatorLog } from "../environments/services.ts";
import { OutputBudget } from "../process/output-budget.ts";

const LINE_LIMIT = 1024 * 1024;

/** Passes on what one operator writes, until that is too much. `onFlood` is then called, once. */
export class OperatorLines {
  /** Why it was cut off, if it was. */
  flood: string | undefined;
  readonly #budget = new OutputBudget();
  readonly #onOutput: (output: OperatorLog) => void;
  readonly #onFlood: (flood: string) => void;

  constructor(onOutput: (output: OperatorLog) => void, onFlood: (flood: string) => void) {
    this.#onOutput = onOutput;
    this.#onFlood = onFlood;
  }

  add(text: string, time = Date.now()): void {
    if (this.flood) return;
    if (!this.#budget.spend(text)) this.#cutOff(OutputBudget.excess);
    else if (text) this.#onOutput({ source: "operator", time, text });
  }

  /** Takes text in any pieces. Ending it passes on a last line that has no newline. */
  stream(): Writable {
    return split((line) => this.add(line), { maxLength: LINE_LIMIT }).on("error", () =>
      this.#cutOff("a line of more than 1 MiB"),
    );
  }

  #cutOff(what: string): void {
    if (this.flood) return;
    this.flood = `it logged without end (${what})`;
    this.#onFlood(this.flood);
  }
}
