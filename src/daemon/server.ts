import { once } from "node:events";
import { mkdtemp } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import type { ClientApi, DaemonAddress, DaemonApi, Notice } from "./protocol.ts";
import { DIR_PREFIX } from "./records.ts";
import { openRpc } from "./rpc.ts";

/** One client, until it disconnects. */
export interface Peer extends ClientApi {
  closed: Promise<void>;
}

export interface DaemonServer {
  broadcast(notice: Notice): void;
}

const SOCKET = "daemon.sock";
// That of macOS, where it is lowest. Node cuts a longer path short without a word.
const MAX_SOCKET_PATH = 103;

/** A socket in the daemon's private directory, or in a second one if the path would be too long. */
export async function addressIn(dir: string): Promise<DaemonAddress> {
  const fits = Buffer.byteLength(join(dir, SOCKET)) <= MAX_SOCKET_PATH;
  return { socket: join(fits ? dir : await mkdtemp(join("/tmp", DIR_PREFIX)), SOCKET) };
}

/** Serves the daemon's API until the process ends. Only the user can enter the socket's directory. */
export async function serve(address: DaemonAddress, apiFor: (peer: Peer) => DaemonApi): Promise<DaemonServer> {
  const peers = new Set<Peer>();
  const server = createServer((socket) => {
    const peer: Peer = {
      notify: (notice) => void rpc.$callEvent("notify", notice),
      pause: (text) => Promise.race([rpc.$call("pause", text), peer.closed]),
      closed: new Promise((resolve) => socket.once("close", () => resolve())),
    };
    const rpc = openRpc<ClientApi, DaemonApi>(socket, apiFor(peer));
    peers.add(peer);
    socket.once("close", () => peers.delete(peer));
  });
  await once(server.listen(address.socket), "listening");
  return {
    broadcast: (notice) => {
      for (const peer of peers) peer.notify(notice);
    },
  };
}
