import { once } from "node:events";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";
import { thisOwner } from "../process/owner.ts";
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

test("an older version's environment is refused by name while it lives, and removed once it has ended", async () => {
  await using sandbox = await Sandbox.create({});
  const dir = join(sandbox.dir, "func-conformance-a");
  const file = join(sandbox.dir, "environments", "a.json");
  await Promise.all([mkdir(dir), mkdir(dirname(file))]);
  const record = { name: "a", kind: "embedded", keep: true, dir, port: 1, token: "t", ...thisOwner() };
  const run = (line) => sandbox.run(line.split(" "), { FUNC_CONFORMANCE_CACHE_DIR: sandbox.dir });

  await writeFile(file, JSON.stringify(record));
  for (const line of ["env up --name a", "env down --name a"]) {
    expect(await run(line)).toMatchObject({ code: 2, stderr: expect.stringContaining("started by an older version") });
  }
  expect(await sandbox.environments()).toHaveLength(1);

  await writeFile(file, JSON.stringify({ ...record, pid: ended.pid }));
  expect((await run("env down --name a")).code).toBe(0);
  expect(await sandbox.environments()).toEqual([]);
});
