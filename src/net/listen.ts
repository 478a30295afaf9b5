import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";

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

export interface Reservation extends Disposable {
  port: number;
}

/**
 * A loopback port for a program that cannot pick its own. Nothing listens on it, but one connection to it stays open, so
 * Linux gives it to nobody who asks for any free port. A server that names it gets it, provided that it sets
 * SO_REUSEADDR, as those of Go and Node do.
 */
export async function reservePort(): Promise<Reservation> {
  const server = createServer();
  const ends: Socket[] = [];
  const hold = (end: Socket): Socket => {
    ends.push(end);
    return end.on("error", () => {}).unref();
  };
  try {
    await once(server.on("connection", hold).listen(0, "127.0.0.1"), "listening");
    const { port } = server.address() as AddressInfo;
    await Promise.all([once(server, "connection"), once(hold(connect(port, "127.0.0.1")), "connect")]);
    return {
      port,
      [Symbol.dispose]: () => {
        for (const end of ends) end.destroy();
      },
    };
  } finally {
    server.close();
  }
}

/** A loopback port that is free now, for a program that may not set SO_REUSEADDR. Anyone may take it first. */
export async function freePort(): Promise<number> {
  await using probe = await listen(createServer());
  return probe.port;
}
