import type { Env } from "../../process/group.ts";

/** All that a command knows of the process that runs it. */
export interface Context {
  env: Env;
  cwd: string;
  /** The directory of the executables, which also holds the middleware. */
  home: string;
  /** Aborted with an `Interrupted` on SIGINT or SIGTERM. */
  signal: AbortSignal;
  /** Writes the command's result to stdout. */
  print(text: string | Uint8Array): void;
  /** Writes a line of progress, or a warning, to stderr. */
  say(line: string): void;
}

export class Interrupted extends Error {
  override name = "Interrupted";
  readonly signal: "SIGINT" | "SIGTERM";

  constructor(signal: "SIGINT" | "SIGTERM") {
    super(`interrupted by ${signal}`);
    this.signal = signal;
  }
}
