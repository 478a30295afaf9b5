import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { listen, reservePort } from "../../net/listen.ts";
import { type RunningProcess, startProcess } from "../../process/group.ts";
import { PortPool } from "./port-pool.ts";
import { openTunnel, RELAY_PROGRAM, RELAY_READY, type Tunnel } from "./tunnel.ts";

let owned: AsyncDisposableStack;
let relay: RunningProcess;
let tunnel: Tunnel;
let ports: { tunnelPort: number; served: number; refused: number };

beforeEach(async ({ signal }) => {
  owned = new AsyncDisposableStack();
  // It answers only after the client's end of input, so half-closed connections have to get through.
  const echo = createServer({ allowHalfOpen: true }, (socket) => {
    const chunks: Buffer[] = [];
    socket.on("data", (chunk) => chunks.push(chunk)).on("end", () => socket.end(Buffer.concat(chunks)));
  });
  const { port } = owned.use(await listen(echo));
  const reserve = async () => owned.use(await reservePort()).port;
  const [tunnelPort, served, refused] = [await reserve(), await reserve(), await reserve()];
  ports = { tunnelPort, served, refused };
  const env = { RELAY: JSON.stringify({ host: "127.0.0.1", tunnelPort, ports: [served, refused], token: "right" }) };
  relay = owned.use(startProcess(process.execPath, ["-e", RELAY_PROGRAM], { env }));
  await vi.waitFor(() => expect(relay.tail()).toContain(RELAY_READY), { timeout: 60_000 });
  tunnel = owned.use(
    await openTunnel({ tunnelPort, token: "right", route: (asked) => (asked === served ? port : undefined), signal }),
  );
});
afterEach(() => owned.disposeAsync());

const exchange = (port: number, content: Buffer) =>
  buffer(connect({ host: "127.0.0.1", port, allowHalfOpen: true }).end(content));

test("many clients at once each get their own bytes back", async () => {
  const sent = Array.from({ length: 20 }, (_, index) => randomBytes(index * 100_000));
  const received = await Promise.all(sent.map((content) => exchange(ports.served, content)));
  expect(received.map((content, index) => content.equals(sent[index]))).toEqual(sent.map(() => true));
});

test("a port that no gateway serves leads nowhere", async () => {
  expect(await exchange(ports.refused, Buffer.from("hello"))).toHaveLength(0);
});

test("a caller without the token cannot take the tunnel over", async ({ signal }) => {
  const stranger = openTunnel({ tunnelPort: ports.tunnelPort, token: "wrong", route: () => undefined, signal });
  await expect(stranger).rejects.toThrow("cannot connect to the relay");
  expect(String(await exchange(ports.served, Buffer.from("still here")))).toBe("still here");
});

test("the relay's death is a failure", async () => {
  await relay.stop(0);
  expect((await tunnel.failure).message).toContain("relay container was lost");
});

test("the pool passes over another program's port, and vouches only for its own", async () => {
  const pool = new PortPool();
  const squatter = await listen(createServer(), "127.0.0.1", pool.first).catch(() => undefined);
  owned.use(squatter);
  const server = createServer();
  const { port } = await pool.listen(server);
  expect([pool.serves(pool.first), pool.serves(port)]).toEqual([false, true]);
  await once(server.close(), "close");
  expect(pool.serves(port)).toBe(false);
});
