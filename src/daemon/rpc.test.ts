import { mkdir, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";
import { Failure } from "../contract/failure.ts";
import { UsageError } from "../util/errors.ts";
import { DaemonClient } from "./client.ts";
import { addressIn, serve } from "./server.ts";

async function connected(dir, apiFor) {
  const address = await addressIn(dir);
  onTestFinished(() => rm(dirname(address.socket), { recursive: true, force: true }));
  await serve(address, apiFor);
  return DaemonClient.connect(address);
}

test("notices arrive whole, and before the reply that follows them", async () => {
  await using sandbox = await Sandbox.create({});
  const sent = ["a\nb\r", "\u2028\u2029", "é".repeat(200_000), "last"];
  using client = await connected(sandbox.dir, (peer) => ({
    flush: async () => {
      for (const message of sent) peer.notify({ type: "aborted", message });
    },
  }));
  const received = [];
  client.listen(({ message }) => received.push(message));

  await client.call("flush");

  expect(received).toEqual(sent);
});

test.each([UsageError, Failure, Error])("an error keeps who is to blame: %o", async (Kind) => {
  await using sandbox = await Sandbox.create({});
  using client = await connected(sandbox.dir, () => ({ flush: () => Promise.reject(new Kind("why")) }));
  const error = await client.call("flush").catch((thrown) => thrown);
  expect([error.constructor, error.message]).toEqual([Kind, "why"]);
});

test("a directory that is too deep for a socket gets a private one elsewhere", async () => {
  await using sandbox = await Sandbox.create({});
  const deep = join(sandbox.dir, "d".repeat(120));
  await mkdir(deep);
  using client = await connected(deep, () => ({ unusedRights: async () => ["get pods"] }));

  expect(await client.call("unusedRights")).toEqual(["get pods"]);
  expect((await stat(client.address.socket)).isSocket()).toBe(true);
  expect((await stat(dirname(client.address.socket))).mode & 0o777).toBe(0o700);
});
