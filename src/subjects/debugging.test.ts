import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buildGoSubject, hasGo } from "../../test/support/go.ts";
import { processes, Sandbox } from "../../test/support/harness.ts";
import { findOnPath } from "../environments/tools/index.ts";
import { runProcess, startProcess } from "../process/group.ts";
import { followFile } from "../util/follow-file.ts";
import { checkDebugging, debugged } from "./debugging.ts";

const dlv = findOnPath("dlv", process.env);

test.each([
  ["func", {}, "--debug takes operator, cli"],
  ["operator:deploy", {}, "--debug takes operator, cli"],
  ["operator-cli:deploy", {}, "needs --operator-cli"],
  ["cli", { cli: "/bin/sh" }, "is not a Go program"],
])("--debug %s is refused with %j", async (given, choice, message) => {
  await expect(checkDebugging(given, choice, {})).rejects.toThrow(message);
});

describe.skipIf(!hasGo)("a Go program", () => {
  let sandbox: Sandbox;
  let cli: string;
  beforeAll(async () => {
    sandbox = await Sandbox.create({});
    cli = await buildGoSubject(sandbox.dir);
  });
  afterAll(() => sandbox[Symbol.asyncDispose]());

  test("cannot be debugged without its symbols, or without Delve", async () => {
    const stripped = await buildGoSubject(sandbox.dir, "-ldflags=-s -w -X a.b=c");
    await expect(checkDebugging("cli", { cli: stripped }, process.env)).rejects.toThrow("linked with -s or -w");
    await expect(checkDebugging("cli", { cli }, {})).rejects.toThrow("needs dlv on PATH");
  });

  describe.skipIf(!dlv)("under Delve", () => {
    const env = () => ({ PATH: process.env.PATH, HOME: sandbox.dir });
    async function start(arg, input?) {
      const notices = join(sandbox.dir, `${Math.random()}`);
      const events = new EventEmitter();
      const printed = once(events, "output");
      using _following = followFile(notices, (line) => events.emit("waits", JSON.parse(line).address));
      const [file, ...args] = debugged([cli, arg], { role: "cli", dlv, notices });
      const running = startProcess(file, args, { env: env(), input, onOutput: () => events.emit("output") });
      const [address] = await once(events, "waits");
      const attach = (script) =>
        runProcess(dlv, ["connect", "--allow-non-terminal-interactive", address], { env: env(), input: script });
      return { running, attach, printed };
    }
    const left = async () => (await processes()).filter(({ command }) => command.includes(cli));

    test("stops at a breakpoint, and keeps its input, output and exit code", async () => {
      const { running, attach } = await start("echo", "hello");
      const { stdout } = await attach("break main.main\ncontinue\ncontinue\n");
      expect(stdout).toMatch(/> .*main\.main\(\)/);
      expect([(await running.exited).code, running.tail()]).toEqual([7, "hello"]);
      await expect.poll(left).toEqual([]);
    });

    test.each([
      ["SIGTERM", 0],
      ["SIGKILL", 137],
    ])("ends at %s, and leaves no process", async (signal, code) => {
      const { running, attach, printed } = await start("wait");
      const client = attach("continue\n");
      await printed;
      running.kill(signal);
      expect((await running.exited).code).toBe(code);
      await client;
      await expect.poll(left).toEqual([]);
    });

    test("runs another command than the chosen one at once", async () => {
      const [file, ...args] = debugged([cli, "echo"], { role: "cli", command: "deploy", dlv, notices: "/dev/null" });
      expect(await runProcess(file, args, { env: env(), input: "hi" })).toEqual({ code: 7, stdout: "hi", stderr: "" });
    });
  });
});
