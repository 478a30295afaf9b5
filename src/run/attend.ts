// What a run tells a person who sits beside it, and what it waits for.

import { once } from "node:events";
import { createInterface } from "node:readline";
import PQueue from "p-queue";
import { ROLE_NAMES } from "../contract/failure.ts";
import type { Display } from "../report/display.ts";
import type { Waiting } from "../subjects/debugging.ts";
import type { Debuggee } from "../subjects/subjects.ts";
import { followFile } from "../util/follow-file.ts";

export interface Pauses extends Disposable {
  /** Shows the text, and resolves at Enter, at the end of the input, or at an interrupt. One pause is shown at a time. */
  pause(text: string): Promise<void>;
}

export function pausesOn(input: NodeJS.ReadableStream, display: Display, signal: AbortSignal): Pauses {
  const reader = createInterface({ input, terminal: false });
  const lines = reader[Symbol.asyncIterator]();
  const interrupted = once(signal, "abort");
  const queue = new PQueue({ concurrency: 1 });
  const pause = async (text: string): Promise<void> => {
    if (signal.aborted) return;
    display.line(`\n${text}\nPress Enter to go on, or Ctrl-C to clean up and end the run.\n`);
    // A terminal that has gone away gives an error.
    const line = await Promise.race([lines.next().catch(() => ({ done: true })), interrupted]);
    if ("done" in line && line.done) display.line("Standard input is closed, so the run goes on.");
  };
  return { pause: (text) => queue.add(() => pause(text)), [Symbol.dispose]: () => reader.close() };
}

export function announceDebuggees({ role, command, notices }: Debuggee, display: Display): Disposable {
  const name = `${ROLE_NAMES[role]}${command ? ` (${command})` : ""}`;
  return followFile(notices, (line) => {
    const { address }: Waiting = JSON.parse(line);
    display.line(`${name} waits under Delve. Attach, set breakpoints, and continue:\n  dlv connect ${address}`);
  });
}
