// Runs a command on a terminal, through util-linux's `script`, and answers its questions.
import { PassThrough } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { shellCommand } from "../../process/shell.ts";

/** A question, and what is typed before Enter. In a list, typing leaves the choices that hold the text. */
export type Answer = [question: RegExp, typed: string];

const [ROWS, COLUMNS] = [50, 250];
// Go's prompt library asks where the cursor is before it reads a line, and waits for the reply.
const WHERE_IS_THE_CURSOR = "\x1b[6n";
const CURSOR = `\x1b[${ROWS};${COLUMNS}R`;
// It loses keys that come together with that reply. So one key is tried, and taken back once the program shows it.
const TRIAL = { key: "~", shown: /[~*]/, undo: "\x7f" };

export function onTerminal(command: string[]): string[] {
  // With the terminal's own echo, a key would show although the program has not read it.
  const line = `stty -echo rows ${ROWS} cols ${COLUMNS}; exec ${shellCommand(command)}`;
  // `script` waits for all of its children. In place of this shell, it would also have the group's watcher as one.
  return ["/bin/sh", "-c", 'SHELL=/bin/sh script --quiet --return --flush --command "$0" /dev/null; exit', line];
}

/** The person at that terminal. */
export class Typist {
  readonly keys: PassThrough = new PassThrough();
  readonly #answers: Answer[];
  /** What has been shown since the last whole line, and since the last key. */
  #line = "";
  #unanswered = "";
  #isTrying = false;

  constructor(answers: Answer[]) {
    this.#answers = [...answers];
  }

  /** The first question that has not been answered. */
  get awaited(): RegExp | undefined {
    return this.#answers[0]?.[0];
  }

  /** The last line, which may be a question that got no answer. */
  get rest(): string {
    return plain(this.#line);
  }

  /** Reacts to more of the program's output. Returns the lines that this completes, as plain text. */
  sees(chunk: string): string {
    this.#unanswered += chunk;
    if ((this.#isTrying ? TRIAL.shown : this.awaited)?.test(plain(this.#unanswered))) {
      this.keys.write(this.#isTrying ? `${TRIAL.undo}${this.#answers.shift()?.[1]}\r` : TRIAL.key);
      this.#isTrying = !this.#isTrying;
      this.#unanswered = "";
    }

    const text = this.#line + chunk;
    const asked = (some: string): number => some.split(WHERE_IS_THE_CURSOR).length;
    this.keys.write(CURSOR.repeat(asked(text) - asked(this.#line)));

    const end = text.lastIndexOf("\n") + 1;
    this.#line = text.slice(end);
    return plain(text.slice(0, end));
  }
}

function plain(text: string): string {
  // Node knows nothing of saving and restoring the cursor.
  return stripVTControlCharacters(text.replaceAll("\x1b7", "").replaceAll("\x1b8", "")).replaceAll("\r", "");
}
