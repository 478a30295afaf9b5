import type { Server } from "node:net";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { type Listening, listen } from "../../net/listen.ts";
import { codeOf } from "../../util/errors.ts";

export interface Addresses {
  /** The IP addresses to listen on, all with the same port. Only 127.0.0.1 by default. */
  listen?: string[] | undefined;
  /** A free one by default. */
  port?: number | undefined;
  /** Listens in place of `listen` wherever no port is given, for clusters that reach only certain ports. */
  listenOnFreePort?: ((server: Server) => Promise<Listening>) | undefined;
  /** The name that clients use, without a port. `localhost` by default. */
  hostname?: string | undefined;
}

export interface Endpoint extends AsyncDisposable {
  port: number;
  /** `hostname:port`. */
  host: string;
}

const ATTEMPTS = 10;

/** Serves on every address. A port that is free on the first may be taken on another, and is then chosen again. */
export async function serve(addresses: Addresses, createServer: () => Server, attempt = 1): Promise<Endpoint> {
  try {
    await using owned = new AsyncDisposableStack();
    let port = addresses.port ?? 0;
    if (!port && addresses.listenOnFreePort) {
      ({ port } = owned.use(await addresses.listenOnFreePort(createServer())));
    } else {
      for (const address of addresses.listen ?? ["127.0.0.1"]) {
        ({ port } = owned.use(await listen(createServer(), address, port)));
      }
    }
    const servers = owned.move();
    const host = `${addresses.hostname ?? "localhost"}:${port}`;
    return { port, host, [Symbol.asyncDispose]: async () => servers.disposeAsync() };
  } catch (error) {
    if (codeOf(error) !== "EADDRINUSE" || addresses.port || attempt === ATTEMPTS) throw error;
    return serve(addresses, createServer, attempt + 1);
  }
}
