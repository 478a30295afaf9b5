import { expect, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";
import { startOperatorProcess } from "./operator-process.ts";

/** Loses the port of one flag to a squatter on its first `losses` starts. It binds its health port first. */
const operator = (flag: string, losses: number) => `
  const { createServer } = require("node:http");
  const fs = require("node:fs");
  const port = (name) => Number(process.argv.find((arg) => arg.startsWith("--" + name)).split(":")[1]);
  fs.appendFileSync("starts", ".");
  if (fs.statSync("starts").size <= ${losses}) createServer((_, r) => r.destroy()).listen(port("${flag}"), "127.0.0.1");
  process.on("SIGTERM", () => createServer().listen(port("metrics"), "127.0.0.1"));
  createServer((_, response) => response.end()).listen(port("health"), "127.0.0.1");`;

function start({ dir }: Sandbox, script: string) {
  return startOperatorProcess({
    subjects: { operator: { command: [process.execPath, "-e", script, "--"] }, operatorCli: { command: ["true"] } },
    dir,
    access: { server: "https://127.0.0.1:1", user: { token: "unused" } },
    env: {},
    patience: 1,
    onOutput: () => {},
    signal: new AbortController().signal,
  });
}

test("an operator whose port was taken is started again", async () => {
  await using sandbox = await Sandbox.create({});
  await using running = await start(sandbox, operator("health", 1));
  expect((await fetch(`${running.healthUrl}/healthz`)).ok).toBe(true);
});

test("one that loses its port every time is not blamed", async () => {
  await using sandbox = await Sandbox.create({});
  await expect(start(sandbox, operator("health", 99))).rejects.toMatchObject({
    name: "Error",
    message: expect.stringContaining("another program took 127.0.0.1:"),
  });
});

test("nor is one that finds its metrics port taken after it has come alive", async () => {
  await using sandbox = await Sandbox.create({});
  await using running = await start(sandbox, operator("metrics", 1));
  running.kill("SIGTERM");
  await running.exited;
  expect(running.portClash()?.message).toContain(new URL(running.metricsUrl).host);
});
