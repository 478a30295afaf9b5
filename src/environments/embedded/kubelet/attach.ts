import type { EventEmitter } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Duplex, Writable } from "node:stream";
import { dataFrame, type Frame, pingFrame, readFrames, replyFrame } from "./spdy.ts";

const PROTOCOL = "v4.channel.k8s.io";
/** Each kind of stream, and the query parameter that announces it. The client always opens `error` too. */
const ANNOUNCED = { stdin: "input", stdout: "output", stderr: "error" };
/** A client that is this far behind the container's output is cut off. */
const MAX_UNSENT_BYTES = 16 * 1024 * 1024;

/** A container, or a command in one. It emits `output` with data and the name of its stream, and `exit`. */
export interface Attachable extends EventEmitter {
  stdin: Writable | undefined;
  /** Whether the end of the client's input is passed on. Otherwise it detaches the client. */
  stdinOnce: boolean;
}

/** What this request needs and the stand-in lacks. The API server translates kubectl's WebSocket into SPDY. */
export function unsupportedIn({ headers }: IncomingMessage, query: URLSearchParams): string | undefined {
  const offered = String(headers["x-stream-protocol-version"]).split(/\s*,\s*/);
  if (headers.upgrade?.toUpperCase() !== "SPDY/3.1" || !offered.includes(PROTOCOL)) {
    return `streams other than over SPDY/3.1 with ${PROTOCOL}, or WebSocket with v5.channel.k8s.io`;
  }
  return query.get("tty") === "1" ? "a terminal" : undefined;
}

/** Joins an upgraded connection to what runs, until one of them ends. `onOpen` is called once the client can hear. */
export async function attach(
  peer: Attachable,
  query: URLSearchParams,
  socket: Duplex,
  onOpen?: () => void,
): Promise<void> {
  const upgrade = ["Connection: Upgrade", "Upgrade: SPDY/3.1", `X-Stream-Protocol-Version: ${PROTOCOL}`];
  socket.write(`HTTP/1.1 101 Switching Protocols\r\n${upgrade.join("\r\n")}\r\n\r\n`);
  const announced = Object.entries(ANNOUNCED).flatMap(([kind, param]) => (query.get(param) === "1" ? [kind] : []));
  using attachment = new Attachment(peer, socket, ["error", ...announced], onOpen);
  // Reading goes on after the end, as a close with input still unread would reset the connection and lose the output.
  for await (const frame of readFrames(socket)) await attachment.receive(frame);
}

class Attachment implements Disposable {
  readonly #peer: Attachable;
  readonly #socket: Duplex;
  readonly #expected: string[];
  readonly #stdin: Writable | undefined;
  /** Each open stream's id, by its kind. */
  readonly #streams = new Map<string, number>();
  readonly #onOpen: (() => void) | undefined;
  #isOver = false;
  #code = 0;

  constructor(peer: Attachable, socket: Duplex, expected: string[], onOpen?: () => void) {
    this.#peer = peer;
    this.#onOpen = onOpen;
    this.#socket = socket;
    this.#expected = expected;
    this.#stdin = expected.includes("stdin") ? peer.stdin : undefined;
    peer.on("output", this.#forward).on("exit", this.#finish);
  }

  /** Resolves when there is room for more. */
  async receive(frame: Frame): Promise<void> {
    if (frame.type === "ping") return this.#send(pingFrame(frame.id));
    if (frame.type === "open") return this.#open(frame.stream, frame.headers.get("streamtype") ?? "");
    if (frame.stream !== this.#streams.get("stdin")) return;
    const stdin = this.#stdin;
    if (frame.type === "data" && stdin?.writable && !stdin.write(frame.data)) await roomIn(stdin);
    if (frame.type === "data" && !frame.last) return;
    // As in containerd, the end of the input either reaches the container, or detaches the client.
    if (this.#peer.stdinOnce) stdin?.end();
    else if (stdin) this.#finish();
  }

  [Symbol.dispose](): void {
    this.#peer.off("output", this.#forward).off("exit", this.#finish);
    if (this.#peer.stdinOnce) this.#stdin?.end();
  }

  #open(id: number, kind: string): void {
    if (!this.#expected.includes(kind) || this.#streams.has(kind)) throw new Error(`unexpected stream "${kind}"`);
    this.#send(replyFrame(id, this.#streams.size === 0));
    this.#streams.set(kind, id);
    if (this.#isOver) this.#finish();
    else if (this.#streams.size === this.#expected.length) this.#onOpen?.();
  }

  readonly #forward = (data: string | Buffer, kind: string): void => {
    const id = this.#streams.get(kind);
    if (id !== undefined) this.#send(dataFrame(id, Buffer.from(data)));
  };

  /** A container gives no code: an attach succeeds whatever that is, and only the Pod's status tells. */
  readonly #finish = (code = this.#code): void => {
    [this.#isOver, this.#code] = [true, code];
    if (this.#streams.size < this.#expected.length) return;
    for (const [kind, id] of this.#streams) {
      const status = kind === "error" ? JSON.stringify(statusOf(code)) : "";
      if (status) this.#send(dataFrame(id, Buffer.from(status)));
      this.#send(dataFrame(id, Buffer.alloc(0), true));
    }
    this.#socket.end();
  };

  #send(frame: Buffer): void {
    if (this.#socket.writableLength > MAX_UNSENT_BYTES) this.#socket.destroy();
    if (this.#socket.writable) this.#socket.write(frame);
  }
}

function statusOf(code: number): object {
  if (code === 0) return { metadata: {}, status: "Success" };
  const details = { causes: [{ reason: "ExitCode", message: String(code) }] };
  const message = `command terminated with non-zero exit code: ${code}`;
  return { metadata: {}, status: "Failure", reason: "NonZeroExitCode", message, details };
}

function roomIn(stream: Writable): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      stream.off("drain", done).off("close", done);
      resolve();
    };
    stream.on("drain", done).on("close", done);
  });
}
