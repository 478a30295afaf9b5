import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { reservePort } from "../../process/listen.ts";
import { Sandbox } from "../testing.ts";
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
  using closed = await reservePort();
  await claim(sandbox.dir, { name: "a", kind: "embedded", keep: true, dir, port: closed.port, token: "t" });
  const file = join(sandbox.dir, "environments", "a.json");
  await writeFile(file, JSON.stringify({ ...JSON.parse(await readFile(file, "utf8")), ...changes }));

  expect(await keptEnvironments(sandbox.dir)).toEqual([]);
  expect(await sandbox.environments()).toHaveLength(directoriesLeft);
});

test.each(["", '{"name":"a","ki', "\0\0\0", "null", "[]", '{"name":"a","pid":"1"}'])(
  "a record that was garbled to %j gives up its name",
  async (text) => {
    await using sandbox = await Sandbox.create({});
    const record = { name: "a", kind: "embedded", keep: true, dir: sandbox.dir, port: 1, token: "t" } as const;
    const first = await claim(sandbox.dir, record);
    await writeFile(join(sandbox.dir, "environments", "a.json"), text);

    expect(await keptEnvironments(sandbox.dir)).toEqual([]);
    await claim(sandbox.dir, { ...record, token: "u" });

    await first[Symbol.asyncDispose]();
    await expect(claim(sandbox.dir, record)).rejects.toThrow("already up");
  },
);
