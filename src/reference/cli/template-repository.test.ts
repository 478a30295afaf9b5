import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listen } from "../../net/listen.ts";
import { scratchDir } from "../../util/scratch-dir.ts";
import { cloneTemplates } from "./template-repository.ts";

test("templates come through the proxy, unless they are on this machine", async ({ signal }) => {
  const HOME = await scratchDir();
  // A proxy is asked for a whole URL, and a server for a path.
  const asked: string[] = [];
  await using server = await listen(
    createServer(({ url }, response) => response.writeHead(404).end(`${asked.push(url)}`)),
  );
  const address = `http://127.0.0.1:${server.port}`;
  const env = { PATH: process.env.PATH, HOME, http_proxy: address };

  for (const origin of [address, "http://far.test"]) {
    await expect(cloneTemplates(`${origin}/a`, join(HOME, "into"), { env, signal })).rejects.toThrow("cannot fetch");
  }

  expect(asked.map((url) => url.split("/info/")[0])).toEqual(["/a", "http://far.test/a"]);
});
