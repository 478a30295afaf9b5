import { once } from "node:events";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";
import { hasEnded, thisOwner } from "../process/owner.ts";
import { claim, keptEnvironments } from "./records.ts";

const ended = execa("true");
await ended;

test.each([
  ["lives but cannot be reached", {}, 1],
  ["is on another machine", { pid: ended.pid, machine: "elsewhere" }, 1],
  ["has ended", { pid: ended.pid }, 0],
  ["started before the last boot", { startedAt: 0 }, 0],
])("a directory goes only if its daemon is surely gone: one that %s", async (_name, changes, directoriesLeft) => {
  await using sandbox = await Sandbox.create({});
  const dir = join(sandbox.dir, "func-conformance-a");
  await mkdir(dir);
  await claim(sandbox.dir, { name: "a", kind: "embedded", keep: true, dir, socket: join(dir, "s") });
  const file = join(sandbox.dir, "environments", "a.json");
  await writeFile(file, JSON.stringify({ ...JSON.parse(await readFile(file, "utf8")), ...changes }));

  expect(await keptEnvironments(sandbox.dir)).toEqual([]);
  expect(await sandbox.environments()).toHaveLength(directoriesLeft);
});

test("a daemon that answers keeps its directory, though its process id means nothing here", async () => {
  await using sandbox = await Sandbox.create({});
  const dir = join(sandbox.dir, "func-conformance-a");
  await mkdir(dir);
  await using server = createServer((peer) => peer.destroy()).listen(join(dir, "s"));
  await once(server, "listening");
  await claim(sandbox.dir, { name: "a", kind: "kind", keep: true, dir, socket: join(dir, "s") });
  const file = join(sandbox.dir, "environments", "a.json");
  await writeFile(file, JSON.stringify({ ...JSON.parse(await readFile(file, "utf8")), pid: ended.pid }));

  expect(await keptEnvironments(sandbox.dir)).toMatchObject([{ name: "a" }]);
  expect(await sandbox.environments()).toHaveLength(1);
});

test.each(["", '{"name":"a","ki', "\0\0\0", "null", "[]", '{"name":"a","pid":"1"}'])(
  "a record that was garbled to %j gives up its name",
  async (text) => {
    await using sandbox = await Sandbox.create({});
    const record = { name: "a", kind: "embedded", keep: true, dir: sandbox.dir, socket: "/t" } as const;
    const first = await claim(sandbox.dir, record);
    await writeFile(join(sandbox.dir, "environments", "a.json"), text);

    expect(await keptEnvironments(sandbox.dir)).toEqual([]);
    await claim(sandbox.dir, { ...record, socket: "/u" });

    await first[Symbol.asyncDispose]();
    await expect(claim(sandbox.dir, record)).rejects.toThrow("already up");
  },
);

test.runIf(process.platform === "linux")("a daemon that was killed has ended even before it is reaped", async () => {
  // `sleep` takes the shell's place, and never reaps the shell's child.
  const parent = execa("sh", ["-c", "sleep 600 & echo $!; exec sleep 600"], { reject: false });
  const owner = { ...thisOwner(), pid: Number(String((await once(parent.stdout, "data"))[0])) };
  await expect.poll(() => readFile(`/proc/${parent.pid}/comm`, "utf8")).toBe("sleep\n");
  const endedBefore = hasEnded(owner);
  process.kill(owner.pid, "SIGKILL");
  await expect.poll(() => readFile(`/proc/${owner.pid}/stat`, "utf8")).toContain(") Z ");
  const endedAfter = hasEnded(owner);
  parent.kill();
  expect([endedBefore, endedAfter]).toEqual([false, true]);
});
