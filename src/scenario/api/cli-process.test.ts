import { AsyncDisposableStack } from "@whatwg-node/disposablestack";
import { expect, onTestFinished, test } from "vitest";
import { fakeSession } from "../../../test/support/session.ts";
import { startCli } from "./cli-process.ts";

function scenarioWith(script: string) {
  const [session, ended, owned] = [fakeSession(), new AbortController(), new AsyncDisposableStack()];
  onTestFinished(() => owned.disposeAsync());
  Object.assign(session, { owned, signal: ended.signal });
  session.run.subjects.cli = { command: ["/bin/sh", "-c", script, "func"] };
  const call = { args: ["list"], cwd: "/", env: { ALWAYS: "a", ADDED: "b" } };
  return { session, ended, start: () => startCli(session, call, { env: { ADDED: "b" } }) };
}

test("a call is recorded with its output and exit code, and only with the variables that were added", async () => {
  const { session, start } = scenarioWith('echo "$1 $ALWAYS $ADDED"; exit 4');

  const { finished } = await start();

  expect(await finished).toMatchObject({ code: 4, stdout: "list a b\n" });
  expect(session.record.from("call").map(({ env }) => env)).toEqual([{ ADDED: "b" }]);
  expect(session.record.from("exit")).toMatchObject([{ args: ["list"], code: 4, stdout: "list a b\n" }]);
});

test("no process is started for a scenario that ends while its call is prepared", async () => {
  const { session, ended, start } = scenarioWith("exit");

  const started = start();
  ended.abort(new Error("the scenario has ended"));

  await expect(started).rejects.toThrow("the scenario has ended");
  expect(session.record.from("call")).toEqual([]);
});
