import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { Sandbox } from "../../test/support/harness.ts";
import { runProcess } from "../process/group.ts";
import { writeLauncher } from "./launcher.ts";
import { followCalls } from "./operator-calls.ts";

async function launcherOf({ dir }: Sandbox, script: string) {
  const seen = [];
  const calls = followCalls(dir, (call) => seen.push(call));
  const file = join(dir, "func");
  await writeLauncher(file, { command: [process.execPath, "-e", script, "--"], callsDir: dir });
  return { file, seen, flush: calls.flush, [Symbol.dispose]: calls[Symbol.dispose] };
}

test("a call is recorded whole, and its caller gets the same input, output and exit code", async () => {
  await using sandbox = await Sandbox.create({});
  using func = await launcherOf(
    sandbox,
    'process.stdin.pipe(process.stdout); console.error("warning"); process.exitCode = 3',
  );
  const args = ["deploy", "two words", "", "a\nb"];

  const result = await runProcess(func.file, args, { env: process.env, input: "answer" });
  func.flush();

  const outcome = { code: 3, stdout: "answer", stderr: "warning\n" };
  expect(result).toMatchObject(outcome);
  expect(func.seen).toMatchObject([
    { source: "call", args },
    { source: "exit", args, ...outcome },
  ]);
});

test("streams that the caller reads as one keep their order", async () => {
  await using sandbox = await Sandbox.create({});
  using func = await launcherOf(
    sandbox,
    "for (let n = 0; n < 50; n++) require('fs').writeSync(1 + (n % 2), String(n % 2))",
  );

  const { stdout } = await runProcess("sh", ["-c", '"$0" 2>&1', func.file], { env: process.env });

  expect(stdout).toBe("01".repeat(25));
});

/** Counts its signals until its input ends. */
const COUNTER = `let count = 0; for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => console.log(++count));
  process.stdin.resume().on("end", () => process.exit(40 + count)); console.log("ready");`;

test.each([
  ["SIGINT", "process"],
  ["SIGTERM", "process"],
  ["SIGINT", "group"],
  ["SIGTERM", "group"],
] as const)("%s to its %s reaches the command once", async (signal, target) => {
  await using sandbox = await Sandbox.create({});
  using func = await launcherOf(sandbox, COUNTER);
  const child = spawn(func.file, { detached: target === "group" });
  await once(child.stdout, "data");

  process.kill(target === "group" ? -child.pid : child.pid, signal);
  await once(child.stdout, "data");
  child.stdin.end();

  expect((await once(child, "exit"))[0]).toBe(41);
});

test("SIGKILL ends the command too", async () => {
  await using sandbox = await Sandbox.create({});
  using func = await launcherOf(sandbox, 'console.log("ready"); setInterval(() => {}, 1000)');
  const child = spawn(func.file);
  await once(child.stdout, "readable");

  child.kill("SIGKILL");

  // The output ends only when the command has.
  expect(await text(child.stdout)).toBe("ready\n");
  await vi.waitFor(() => expect(func.seen.at(-1)).toMatchObject({ source: "exit", code: 137 }), 30_000);
});
