import { escapeRegExp } from "es-toolkit";
import { Credentials } from "./redact.ts";

/** The values that the harness made for one scenario, each with a name that is the same in every run. */
export class Names {
  readonly credentials = new Credentials();
  readonly #stable = new Map<string, string>();
  readonly #portable = new Map<string, string>();
  readonly #counts = new Map<string, number>();
  #replace: ((text: string) => string) | undefined;

  /** `stem` the first time, then `stem-2`, `stem-3` and so on. */
  next(stem: string): string {
    const count = (this.#counts.get(stem) ?? 0) + 1;
    this.#counts.set(stem, count);
    return count === 1 ? stem : `${stem}-${count}`;
  }

  /** From now on the value reads as `<stem>`, or as `<stem-2>` if another has that name. */
  name(value: string | undefined, stem: string): void {
    if (!value || this.#stable.has(value)) return;
    this.#stable.set(value, `<${this.next(`<${stem}`).slice(1)}>`);
    this.#replace = undefined;
  }

  /** What stands for a value in commands that a reader runs without the harness. */
  standIn(value: string, word: string): void {
    this.#portable.set(value, word);
  }

  /** A credential must turn up nowhere. It reads as `[redacted:stem]`. */
  credential(value: string, stem: string): void {
    if (!this.credentials.has(value)) this.credentials.add(value, this.next(`[${stem}`).slice(1));
  }

  isNamed(value: string): boolean {
    return this.#stable.has(value);
  }

  /** Puts in the stable names. It leaves credentials as they are. */
  rename(text: string): string {
    this.#replace ??= replacer(this.#stable);
    return this.#replace(text);
  }

  /** Puts in the words for a reader without the harness. It leaves credentials as they are. */
  portable(text: string): string {
    return replacer(this.#portable)(text);
  }
}

function replacer(names: Map<string, string>): (text: string) => string {
  // A port must not be taken for the start of a longer number.
  const whole = (value: string): string => escapeRegExp(value) + (/:\d+$/.test(value) ? "(?!\\d)" : "");
  const values = [...names.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(values.map(whole).join("|") || "(?!)", "g");
  return (text) => text.replace(pattern, (value) => names.get(value) ?? value);
}
