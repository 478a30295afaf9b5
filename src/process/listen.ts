import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";

export interface Listening extends AsyncDisposable {
  port: number;
}

/** Listens on a free loopback port unless told otherwise. Disposal also cuts open connections. */
export async function listen(server: Server, host = "127.0.0.1", port = 0): Promise<Listening> {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  await once(server.listen(port, host), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    [Symbol.asyncDispose]: async () => {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

/** A loopback port for a program that cannot pick its own. Someone else may take it before that program binds it. */
export async function freePort(): Promise<number> {
  await using probe = await listen(createServer());
  return probe.port;
}
