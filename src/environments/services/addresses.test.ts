import { createServer } from "node:http";
import { expect, test } from "vitest";
import { serve } from "./addresses.ts";

// Only Linux answers on all of 127.0.0.0/8.
test.runIf(process.platform === "linux")("one port is served on every address, until disposal", async () => {
  const listen = ["127.0.0.1", "127.0.0.2"];
  const endpoint = await serve({ listen }, () =>
    createServer((request, response) => response.end(request.headers.host)),
  );
  const get = async (address: string) => (await fetch(`http://${address}:${endpoint.port}`)).text();

  for (const address of listen) expect(await get(address)).toBe(`${address}:${endpoint.port}`);
  await expect(serve({ port: endpoint.port }, createServer)).rejects.toThrow("EADDRINUSE");
  await endpoint[Symbol.asyncDispose]();
  await expect(get("127.0.0.2")).rejects.toThrow();
});
