import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";
import { runProcess, startProcess } from "../process/group.ts";
import { provideCloneDirectory, whyNoPrivateDirectory } from "./clone-directory.ts";

const PATH = "/func-conformance-clones";
const { env } = process;
const hasNamespaces = (await runProcess("unshare", ["-Urm", "true"], { env })).code === 0;

describe.runIf(hasNamespaces)("a private clone directory", () => {
  test("is writable and seen by nobody else, and the process keeps its id, user, place and exit code", async () => {
    await using sandbox = await Sandbox.create({});
    const { prefix, outside } = await provideCloneDirectory(PATH, sandbox.dir);
    const script = `touch ${PATH}/clone && echo $$ $(id -u) $(id -g) $(pwd -P); exit 7`;
    const running = startProcess(prefix[0], [...prefix.slice(1), "sh", "-c", script], { env, cwd: sandbox.dir });
    expect(await running.exited).toEqual({ code: 7 });
    expect(running.tail()).toBe(`${running.pid} ${process.getuid()} ${process.getgid()} ${sandbox.dir}\n`);
    expect(await readdir(outside)).toEqual(["clone"]);
    expect(existsSync(PATH)).toBe(false);
    expect(await whyNoPrivateDirectory(PATH, env)).toBeUndefined();
  });

  test("leaves SIGTERM to the process", async () => {
    await using sandbox = await Sandbox.create({});
    const { prefix } = await provideCloneDirectory(PATH, sandbox.dir);
    const script = `process.on("SIGTERM", () => process.exit(5)); setInterval(() => {}, 1000); console.log("ready")`;
    const running = startProcess(prefix[0], [...prefix.slice(1), process.execPath, "-e", script], {
      env,
      onOutput: () => running.kill("SIGTERM"),
    });
    expect(await running.exited).toEqual({ code: 5 });
  });

  test("can be absent where the machine has one, and the process may then make it", async () => {
    await using sandbox = await Sandbox.create({});
    const { prefix, outside } = await provideCloneDirectory("/var", sandbox.dir, "absent");
    const { code } = await runProcess(prefix[0], [...prefix.slice(1), "mkdir", "/var"], { env, cwd: "/" });
    expect(code).toBe(0);
    expect(await readdir(outside)).toEqual([]);
  });
});

test("the machine's own directory is used if it is writable", async () => {
  expect(await provideCloneDirectory("/tmp", "unused")).toEqual({ prefix: [], outside: "/tmp" });
});
