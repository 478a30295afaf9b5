import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { expect, test } from "vitest";
import { runOrThrow, runProcess, startProcess } from "./group.ts";

const env = { PATH: process.env.PATH };

/** A script that holds a connection open, so that the connection's end proves the process's end. */
async function witness() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const connected = once(server, "connection").then(([socket]) => socket.on("error", () => {}).resume());
  const closed = connected.then((socket) => once(socket, "close")).finally(() => server.close());
  return { script: `require("net").connect(${server.address().port}, "127.0.0.1")`, connected, closed };
}

test("arguments, input and exit code pass through as they are", async () => {
  const result = await runProcess("sh", ["-c", 'cat; echo "$1" >&2; exit 3', "sh", "$(a) 'b'"], { env, input: "in" });
  expect(result).toEqual({ code: 3, stdout: "in", stderr: "$(a) 'b'\n" });
});

test("nothing is inherited from this environment", async () => {
  expect(await runOrThrow("env", [], { env })).not.toContain("HOME=");
});

test("a missing program or directory is named", async () => {
  await expect(runOrThrow("no-such-program", [], { env })).rejects.toThrow(/127.*no-such-program.*not found/s);
  await expect(runOrThrow("true", [], { env, cwd: "/no/such/dir" })).rejects.toThrow("/no/such/dir");
});

test("stop ends grandchildren, even those that ignore SIGTERM", async () => {
  const { script, connected, closed } = await witness();
  const stubborn = `process.on("SIGTERM", () => {}); ${script}`;
  const running = startProcess("sh", ["-c", 'node -e "$1" & wait', "sh", stubborn], { env });
  await connected;
  expect(await running.stop()).toEqual({ code: 143, signal: "SIGTERM" });
  await closed;
});

test("a detached child that keeps the output open is reported, and is neither awaited nor ended", async () => {
  const { script, connected } = await witness();
  const child = JSON.stringify(["-e", `${script}.on("data", function () { this.end("alive") })`]);
  const parent = `child_process.spawn("node", ${child}, { detached: true, stdio: "inherit" }).unref(); console.log("done")`;
  expect(await runProcess("node", ["-e", parent], { env })).toMatchObject({
    code: 0,
    stdout: "done\n",
    outputHeld: true,
  });
  const socket = await connected;
  socket.write("?");
  expect(String(await once(socket, "data"))).toBe("alive");
});

test("an abort ends the process and throws its reason", async () => {
  const { script, connected, closed } = await witness();
  const abort = new AbortController();
  const run = runProcess("node", ["-e", script], { env, signal: abort.signal });
  await connected;
  abort.abort(new Error("deadline"));
  await expect(run).rejects.toThrow("deadline");
  await closed;
});

test("children end when their owner is killed", async () => {
  const { script, connected, closed } = await witness();
  const code = `import { startProcess } from ${JSON.stringify(import.meta.url.replace(".test", ""))};
    await startProcess("node", ["-e", ${JSON.stringify(script)}], { env: process.env }).exited;`;
  const owner = spawn("node", ["--import=tsx", "--input-type=module", "-e", code]);
  await connected;
  owner.kill("SIGKILL");
  await expect(closed).resolves.toBeDefined();
});
