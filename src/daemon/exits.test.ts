import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { descendantsOf, processes, Sandbox } from "../../test/support/harness.ts";
import { packagePath } from "../util/package-root.ts";

const STARTING = "...   Starting the Kubernetes control plane";
const RUNNING = "pass  git-missing-branch";
const EVENTUALLY = { timeout: 60_000, interval: 100 };

/** A run that has reached a stage, with the processes that it has by then. */
async function runUntil(sandbox, stage) {
  const run = sandbox.start(["run", "--scenario", "git-missing-branch", "--repeat", "200"]);
  await run.shows(stage);
  const children = await descendantsOf(run.pid);
  const survivors = async () =>
    (await processes()).filter(
      ({ pid, command }) => command.includes(sandbox.dir) || children.some((child) => child.pid === pid),
    );
  return { ...run, survivors, pidOf: (part) => children.find(({ command }) => command.includes(part)).pid };
}

test.each([
  ["SIGINT", "starting", STARTING],
  ["SIGTERM", "running", RUNNING],
])("%s while %s gives exit 3 and a report, and leaves nothing", async (signal, _name, stage) => {
  await using sandbox = await Sandbox.create(process.env);
  const run = await runUntil(sandbox, stage);
  process.kill(run.pid, signal);
  // A parent such as npx passes the signal on, so that a second one follows at once. Two of a kind may be merged, and
  // two kinds may be handled in either order.
  process.kill(run.pid, "SIGTERM");
  expect((await run.ended).code).toBe(3);
  const error = expect.stringMatching(`^interrupted by (${signal}|SIGTERM)$`);
  expect(await sandbox.report()).toMatchObject({ verdict: "error", error });
  expect(await run.survivors()).toEqual([]);
  expect(await sandbox.environments()).toEqual([]);
});

test("after SIGKILL of the run, the daemon removes everything", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const run = await runUntil(sandbox, "ok    Installing the subjects");
  process.kill(run.pid, "SIGKILL");
  await expect.poll(run.survivors, EVENTUALLY).toEqual([]);
  expect(await sandbox.environments()).toEqual([]);
});

test("after SIGKILL of the daemon too, the children exit and the next command removes the files", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const run = await runUntil(sandbox, "ok    Installing the subjects");
  for (const pid of [run.pidOf("daemon.js"), run.pid]) process.kill(pid, "SIGKILL");
  await expect.poll(run.survivors, EVENTUALLY).toEqual([]);
  const afterNextCommand = () => sandbox.run(["env", "status"]).then(() => sandbox.environments());
  await expect.poll(afterNextCommand, EVENTUALLY).toEqual([]);
});

test.each([
  ["etcd", "etcd --data-dir"],
  ["daemon", "daemon.js"],
])("if %s dies mid-run, that gives exit 3 and the cause, and no subject is blamed", async (name, command) => {
  await using sandbox = await Sandbox.create(process.env);
  const run = await runUntil(sandbox, RUNNING);
  process.kill(run.pidOf(command), "SIGKILL");
  expect((await run.ended).code).toBe(3);
  expect(await sandbox.report()).toMatchObject({ error: expect.stringContaining(name), counts: { failed: 0 } });
  await expect.poll(run.survivors, EVENTUALLY).toEqual([]);
  expect(await sandbox.environments()).toEqual([]);
});

test("a daemon whose command ended while it was loading ends too", async ({ signal }) => {
  await using sandbox = await Sandbox.create(process.env);
  const env = { ...process.env, TMPDIR: sandbox.dir };
  const daemon = fork(packagePath("dist", "harness", "bin", "daemon.js"), { env, execArgv: [], signal });
  daemon.send({ kind: "embedded", name: `orphan-${process.pid}`, keep: true, choice: {} }, () => daemon.disconnect());
  expect(await once(daemon, "exit")).toEqual([0, null]);
  expect(await sandbox.environments()).toEqual([]);
});

// Filling a real disk needs root. Every write to /dev/full fails as it would there.
test.runIf(existsSync("/dev/full"))("a CLI that fails as the disk fills is not blamed", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const fill = `for dir in '${sandbox.dir}'/func-conformance-*; do ln -sf /dev/full "$dir/probe"; done`;
  const real = `exec node '${packagePath("bin", "func-ref.js")}' "$@"`;
  const script = `#!/bin/sh\nif [ "$2" = --image ]; then ${fill}; exit 1; fi; ${real}\n`;
  await writeFile(join(sandbox.dir, "func"), script, { mode: 0o755 });

  expect((await sandbox.run(["run", "--scenario", "secret-handover", "--cli", "./func"])).code).toBe(3);
  const cause = expect.stringContaining("no space left on device");
  expect(await sandbox.report()).toMatchObject({ error: cause, scenarios: [{ status: "error", reason: cause }] });
  expect(await sandbox.environments()).toEqual([]);
});
