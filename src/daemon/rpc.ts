import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { type BirpcReturn, createBirpc } from "birpc";
import { Failure, type FailureDetails } from "../contract/failure.ts";
import { firstError, messageOf, UsageError } from "../util/errors.ts";

export interface WireError {
  name: string;
  message: string;
  details?: FailureDetails | undefined;
}

/**
 * Calls in both directions, as one line of JSON each, so a reply follows all that was sent before it. A call that fails
 * rejects with a `WireError`.
 */
export function openRpc<Remote extends object, Local extends object>(
  socket: Socket,
  functions: Local,
): BirpcReturn<Remote, Local, false> {
  const lines = createInterface({ input: socket });
  // It passes on the socket's errors, and the socket's closing tells those who wait.
  lines.on("error", () => socket.destroy());
  socket.on("error", () => socket.destroy());
  return createBirpc<Remote, Local, false>(functions, {
    post: (line) => socket.writable && socket.write(`${line}\n`),
    on: (receive) => void lines.on("line", (line) => Promise.resolve(receive(line)).catch(() => socket.destroy())),
    serialize,
    deserialize: JSON.parse,
    // A scenario may wait for its turn for as long as the run takes.
    timeout: -1,
    proxify: false,
  });
}

function serialize(message: unknown): string {
  const json = JSON.stringify(message, (_key, value) => (value instanceof Error ? toWire(value) : value));
  // JSON leaves these two as they are, and newer versions of readline end a line at them.
  return json.replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
}

export function toWire(error: unknown): WireError {
  const first = firstError(error);
  return {
    name: first instanceof Error ? first.name : "Error",
    message: first instanceof Failure ? first.message : messageOf(first),
    details: first instanceof Failure ? first.details : undefined,
  };
}

/** Keeps who is to blame, which decides the exit code. */
export function fromWire({ name, message, details }: WireError): Error {
  if (name === "UsageError") return new UsageError(message);
  return name === "Failure" ? new Failure(message, details) : new Error(message);
}
