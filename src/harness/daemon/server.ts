import { randomBytes, timingSafeEqual } from "node:crypto";
import { createServer, type Socket } from "node:net";
import { listen } from "../../process/listen.ts";
import type { DaemonAddress, DaemonApi, Notice } from "./protocol.ts";
import { receive, send, toWire } from "./rpc.ts";

/** One client, from its greeting until it disconnects. */
export interface Peer {
  notify(notice: Notice): void;
  closed: Promise<void>;
}

export interface DaemonServer extends AsyncDisposable {
  address: DaemonAddress;
  broadcast(notice: Notice): void;
}

const GREETING_LIMIT = 1024;

/** Serves the daemon's API on loopback, to clients that know the token. */
export async function serve(apiFor: (peer: Peer) => DaemonApi): Promise<DaemonServer> {
  const token = randomBytes(24).toString("hex");
  const peers = new Set<Peer>();

  const greet = (socket: Socket): DaemonApi => {
    const peer: Peer = {
      notify: (notice) => send(socket, { notice }),
      closed: new Promise((resolve) => socket.once("close", () => resolve())),
    };
    peers.add(peer);
    socket.once("close", () => peers.delete(peer));
    return apiFor(peer);
  };

  const server = createServer((socket) => {
    let api: DaemonApi | undefined;
    receive<Notice>(socket, async (message) => {
      if (!("method" in message)) return void socket.destroy();
      const { id, method, args } = message;
      if (!api) {
        if (method !== "hello" || !matches(args?.[0], token)) return void socket.destroy();
        api = greet(socket);
        return send(socket, { id });
      }
      try {
        send(socket, { id, result: await Reflect.apply(api[method as keyof DaemonApi], api, args) });
      } catch (error) {
        send(socket, { id, error: toWire(error) });
      }
    });
    socket.on("data", () => !api && socket.bytesRead > GREETING_LIMIT && socket.destroy());
  });

  const listening = await listen(server);
  return {
    address: { port: listening.port, token },
    broadcast: (notice) => {
      for (const peer of peers) peer.notify(notice);
    },
    [Symbol.asyncDispose]: () => listening[Symbol.asyncDispose](),
  };
}

function matches(presented: unknown, token: string): boolean {
  const bytes = Buffer.from(String(presented));
  return bytes.length === token.length && timingSafeEqual(bytes, Buffer.from(token));
}
