import type { Socket } from "node:net";
import { firstError, messageOf, UsageError } from "../../process/errors.ts";
import { Failure } from "../failure.ts";

/** One JSON object a line. A reply follows every notice that was sent before it. */
export type Message<Notice> =
  | { id: number; method: string; args: unknown[] }
  | { id: number; result?: unknown; error?: WireError }
  | { notice: Notice };

export interface WireError {
  name: string;
  message: string;
}

export function send<Notice>(socket: Socket, message: Message<Notice>): void {
  if (socket.writable) socket.write(`${JSON.stringify(message)}\n`);
}

/** Calls back with each message, and closes the connection on anything that is not one. */
export function receive<Notice>(socket: Socket, onMessage: (message: Message<Notice>) => void): void {
  let pending = "";
  socket.setNoDelay(true).setEncoding("utf8");
  socket.on("error", () => socket.destroy());
  socket.on("data", (chunk: string) => {
    const lines = (pending + chunk).split("\n");
    pending = lines.pop() ?? "";
    for (const line of lines) {
      const message = parse<Notice>(line);
      if (message) onMessage(message);
      else socket.destroy();
    }
  });
}

function parse<Notice>(line: string): Message<Notice> | undefined {
  try {
    const value = JSON.parse(line);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

export function toWire(error: unknown): WireError {
  const first = firstError(error);
  return { name: first instanceof Error ? first.name : "Error", message: messageOf(first) };
}

/** Keeps who is to blame, which decides the exit code. */
export function fromWire({ name, message }: WireError): Error {
  if (name === "UsageError") return new UsageError(message);
  return name === "Failure" ? new Failure(message) : new Error(message);
}
