import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { createInterface } from "node:readline";

// The gateways listen on this machine's loopback, which containers cannot reach in a way that holds for Linux with a
// firewall, Docker Desktop and rootless engines alike. The other direction always works. So the cluster connects to a
// relay container, which asks over a standing connection to be called back for each client.

export const RELAY_READY = "relay ready";

/** Runs in the relay's container. A caller's first bytes are the token and a client's id, or zeros for the first. */
export const RELAY_PROGRAM = `
const net = require("node:net");
const { once } = require("node:events");
const { host, tunnelPort, ports, token } = JSON.parse(process.env.RELAY);
const waiting = new Map();
let control;
let count = 0;
const serve = (port, accept) => {
  const options = { allowHalfOpen: true, noDelay: true };
  const server = net.createServer(options, (socket) => accept(socket.on("error", () => {})));
  return once(server.listen(port, host), "listening");
};
const feed = (from, to) => from.on("close", (failed) => (failed ? to.destroy() : to.destroySoon())).pipe(to);
const fromCluster = (port) => (client) => {
  if (!control) return client.destroy();
  const id = String(++count).padStart(10, "0");
  waiting.set(id, client.on("close", () => waiting.delete(id)));
  control.write(id + " " + port + "\\n");
};
const fromHost = (caller) => caller.once("readable", () => {
  const greeting = String(caller.read(token.length + 10) ?? "");
  if (!greeting && !caller.readableEnded && caller.readableLength) return fromHost(caller);
  const id = greeting.startsWith(token) && greeting.slice(token.length);
  if (id === "0000000000") return void (control = caller).write("ready\\n");
  const client = waiting.get(id);
  if (!waiting.delete(id)) return caller.destroy();
  feed(client, caller);
  feed(caller, client);
});
Promise.all([serve(tunnelPort, fromHost), ...ports.map((port) => serve(port, fromCluster(port)))])
  .then(() => console.log("${RELAY_READY}"));
`;

export interface TunnelOptions {
  tunnelPort: number;
  token: string;
  /** The loopback port that serves one of the relay's ports. Undefined refuses the client. */
  route(port: number): number | undefined;
  signal: AbortSignal;
}

export interface Tunnel extends AsyncDisposable {
  /** Resolves if the relay goes away. Never rejects. */
  failure: Promise<Error>;
}

export async function openTunnel({ tunnelPort, token, route, signal }: TunnelOptions): Promise<Tunnel> {
  const sockets = new Set<Socket>();
  const dial = (port: number, allowHalfOpen = true): Socket => {
    const socket = connect({ host: "127.0.0.1", port, allowHalfOpen, noDelay: true, keepAlive: true });
    sockets.add(socket);
    // Every error is followed by `close`, which ends the other side too.
    return socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  };
  const callBack = (line: string): void => {
    const [id, port] = line.split(" ");
    const target = route(Number(port));
    const relay = dial(tunnelPort);
    relay.write(token + id);
    if (target === undefined) return void relay.end().resume();
    const server = dial(target);
    feed(relay, server);
    feed(server, relay);
  };

  const control = dial(tunnelPort, false);
  control.write(`${token}0000000000`);
  const lines = createInterface({ input: control }).on("error", () => {});
  lines.on("line", (line) => line === "ready" || callBack(line));

  const lost = new AbortController();
  let disposed = false;
  control.on("close", () => disposed || lost.abort(new Error("the connection to the relay container was lost")));
  const dispose = async (): Promise<void> => {
    disposed = true;
    for (const socket of sockets) socket.destroy();
  };
  const failure = once(lost.signal, "abort").then((): Error => lost.signal.reason);
  await once(lines, "line", { signal: AbortSignal.any([signal, lost.signal]) }).catch(async (cause) => {
    await dispose();
    throw new Error("cannot connect to the relay container", { cause });
  });
  return { failure, [Symbol.asyncDispose]: dispose };
}

function feed(from: Socket, to: Socket): void {
  from.on("close", (failed) => (failed ? to.destroy() : to.destroySoon())).pipe(to);
}
