import { once } from "node:events";
import { connect, createServer } from "node:net";
import { DisposableStack } from "@whatwg-node/disposablestack";
import { expect, test } from "vitest";
import { freePort, listen, reservePort } from "./listen.ts";

test.runIf(process.platform === "linux")("a reserved port goes to nobody who asks for any free one", async () => {
  using held = new DisposableStack();
  const reserved = new Set<number>();
  for (let count = 0; count < 100; count++) reserved.add(held.use(await reservePort()).port);
  // Ports that were only found free would come up about 40 times.
  const given: number[] = [];
  for (let count = 0; count < 3000; count++) given.push(await freePort());
  expect(reserved.size).toBe(100);
  expect(given.filter((port) => reserved.has(port))).toEqual([]);
});

test("it is closed until a server names it, and can be bound again after that one has gone", async () => {
  using reserved = await reservePort();
  for (let round = 0; round < 2; round++) {
    await expect(once(connect(reserved.port, "127.0.0.1"), "connect")).rejects.toMatchObject({ code: "ECONNREFUSED" });
    await using server = await listen(createServer(), "127.0.0.1", reserved.port);
    expect(server.port).toBe(reserved.port);
  }
});
