import { randomInt } from "node:crypto";
import type { Server } from "node:net";
import { type Listening, listen } from "../../net/listen.ts";
import { codeOf } from "../../util/errors.ts";

const SIZE = 256;

/** A block of loopback ports that is known before the cluster starts, for servers that start later. */
export class PortPool {
  // Below the ports that systems hand out, and below Kubernetes' node ports.
  readonly first = randomInt(21_000, 29_000);
  readonly last = this.first + SIZE - 1;
  readonly ports = Array.from({ length: SIZE }, (_, index) => this.first + index);
  readonly #serving = new Set<number>();
  #turn = 0;

  /** Whether one of the pool's own servers has the port, rather than another program. */
  serves(port: number): boolean {
    return this.#serving.has(port);
  }

  /** Ports are taken in turn, so that a host name is not soon used again. */
  readonly listen = async (server: Server): Promise<Listening> => {
    for (let tried = 0; tried < SIZE; tried++) {
      const port = this.first + (this.#turn++ % SIZE);
      const listening = await listen(server, "127.0.0.1", port).catch((error) => {
        if (codeOf(error) !== "EADDRINUSE") throw error;
      });
      if (!listening) continue;
      this.#serving.add(port);
      server.once("close", () => this.#serving.delete(port));
      return listening;
    }
    throw new Error(`no port from ${this.first} to ${this.last} is free`);
  };
}
