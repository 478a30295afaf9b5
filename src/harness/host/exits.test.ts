import { expect, test } from "vitest";
import { descendantsOf, processes, Sandbox } from "../testing.ts";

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
  expect((await run.ended).code).toBe(3);
  expect(await sandbox.report()).toMatchObject({ verdict: "error", error: `interrupted by ${signal}` });
  expect(await run.survivors()).toEqual([]);
  expect(await sandbox.environments()).toEqual([]);
});

test("after SIGKILL of the run, the host removes everything", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const run = await runUntil(sandbox, "ok    Installing the subjects");
  process.kill(run.pid, "SIGKILL");
  await expect.poll(run.survivors, EVENTUALLY).toEqual([]);
  expect(await sandbox.environments()).toEqual([]);
});

test("after SIGKILL of the host too, the children exit and the next command removes the files", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const run = await runUntil(sandbox, "ok    Installing the subjects");
  for (const pid of [run.pidOf("host.js"), run.pid]) process.kill(pid, "SIGKILL");
  await expect.poll(run.survivors, EVENTUALLY).toEqual([]);
  const afterNextCommand = () => sandbox.run(["env", "status"]).then(() => sandbox.environments());
  await expect.poll(afterNextCommand, EVENTUALLY).toEqual([]);
});

test("a component that dies mid-run gives exit 3 and the cause, and no subject is blamed", async () => {
  await using sandbox = await Sandbox.create(process.env);
  const run = await runUntil(sandbox, RUNNING);
  process.kill(run.pidOf("registry serve"), "SIGKILL");
  expect((await run.ended).code).toBe(3);
  expect(await sandbox.report()).toMatchObject({ error: expect.stringMatching(/registry/), counts: { failed: 0 } });
  expect(await run.survivors()).toEqual([]);
});
