import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import type { Fixtures } from "func-conformance";

/** Serves plain HTTP on loopback until the scenario ends. Resolves with `HOST:PORT`. */
export async function serve({ own }: Pick<Fixtures, "own">, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  own({ [Symbol.dispose]: (): void => server.close().closeAllConnections() });
  await once(server, "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}
