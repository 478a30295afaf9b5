import { once } from "node:events";
import { connect, type Socket } from "node:net";
import type { DaemonAddress, DaemonApi, Notice } from "./protocol.ts";
import { fromWire, receive, send } from "./rpc.ts";

const DAEMON_GONE = "the environment's daemon ended";

/** A connection to the process that owns an environment. */
export class DaemonClient implements Disposable {
  readonly address: DaemonAddress;
  readonly #socket: Socket;
  readonly #calls = new Map<number, { resolve: (result: unknown) => void; reject: (error: Error) => void }>();
  readonly #listeners = new Set<(notice: Notice) => void>();
  #nextId = 1;

  private constructor(socket: Socket, address: DaemonAddress) {
    this.address = address;
    this.#socket = socket;
    receive<Notice>(socket, (message) => {
      if ("notice" in message) return this.#notify(message.notice);
      if ("method" in message) return;
      const call = this.#calls.get(message.id);
      this.#calls.delete(message.id);
      if (message.error) call?.reject(fromWire(message.error));
      else call?.resolve(message.result);
    });
    socket.once("close", () => {
      this.#notify({ type: "aborted", message: DAEMON_GONE });
      for (const call of this.#calls.values()) call.reject(new Error(DAEMON_GONE));
    });
  }

  /** Rejects unless the very daemon that wrote this address answers. */
  static async connect(address: DaemonAddress): Promise<DaemonClient> {
    const socket = connect(address.port, "127.0.0.1");
    await once(socket, "connect");
    const client = new DaemonClient(socket, address);
    // Another program may have the port by now, and may never answer.
    socket.setTimeout(30_000, () => socket.destroy());
    await client.#request("hello", [address.token]);
    socket.setTimeout(0);
    return client;
  }

  call<M extends keyof DaemonApi>(method: M, ...args: Parameters<DaemonApi[M]>): ReturnType<DaemonApi[M]> {
    return this.#request(method, args) as ReturnType<DaemonApi[M]>;
  }

  listen(listener: (notice: Notice) => void): Disposable {
    this.#listeners.add(listener);
    return { [Symbol.dispose]: () => void this.#listeners.delete(listener) };
  }

  [Symbol.dispose](): void {
    this.#listeners.clear();
    this.#socket.destroy();
  }

  #request(method: string, args: unknown[]): Promise<unknown> {
    if (this.#socket.destroyed) return Promise.reject(new Error(DAEMON_GONE));
    return new Promise((resolve, reject) => {
      const id = this.#nextId++;
      this.#calls.set(id, { resolve, reject });
      send(this.#socket, { id, method, args });
    });
  }

  #notify(notice: Notice): void {
    for (const listener of this.#listeners) listener(notice);
  }
}
