import { once } from "node:events";
import { connect, type Socket } from "node:net";
import type { BirpcReturn } from "birpc";
import type { ClientApi, DaemonAddress, DaemonApi, Notice } from "./protocol.ts";
import { fromWire, openRpc, type WireError } from "./rpc.ts";

const DAEMON_GONE = "the environment's daemon ended";

/** A connection to the process that owns an environment. */
export class DaemonClient implements Disposable {
  readonly address: DaemonAddress;
  onPause: ClientApi["pause"] | undefined;
  readonly #socket: Socket;
  readonly #rpc: BirpcReturn<DaemonApi, ClientApi, false>;
  readonly #listeners = new Set<(notice: Notice) => void>();

  private constructor(socket: Socket, address: DaemonAddress) {
    this.address = address;
    this.#socket = socket;
    this.#rpc = openRpc<DaemonApi, ClientApi>(socket, {
      notify: (notice) => this.#notify(notice),
      pause: async (text) => this.onPause?.(text),
    });
    socket.once("close", () => {
      this.#notify({ type: "aborted", message: DAEMON_GONE });
      this.#rpc.$close(new Error(DAEMON_GONE));
    });
  }

  static async connect(address: DaemonAddress): Promise<DaemonClient> {
    const socket = connect(address.socket);
    await once(socket, "connect");
    return new DaemonClient(socket, address);
  }

  async call<M extends keyof DaemonApi>(
    method: M,
    ...args: Parameters<DaemonApi[M]>
  ): Promise<Awaited<ReturnType<DaemonApi[M]>>> {
    if (this.#socket.destroyed) throw new Error(DAEMON_GONE);
    try {
      return (await this.#rpc.$callRaw({ method, args })) as Awaited<ReturnType<DaemonApi[M]>>;
    } catch (error) {
      throw fromWire(error as WireError);
    }
  }

  listen(listener: (notice: Notice) => void): Disposable {
    this.#listeners.add(listener);
    return { [Symbol.dispose]: () => void this.#listeners.delete(listener) };
  }

  [Symbol.dispose](): void {
    this.#listeners.clear();
    this.#socket.destroy();
  }

  #notify(notice: Notice): void {
    for (const listener of this.#listeners) listener(notice);
  }
}
