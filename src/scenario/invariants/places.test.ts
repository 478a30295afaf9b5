import { expect, test } from "vitest";
import { fakeSession } from "../../../test/support/session.ts";
import { noCrash } from "./crashes.ts";
import { noCredentialLeaks } from "./leaks.ts";

async function placesOf(invariant, ...entries) {
  const session = fakeSession();
  session.names.credential("the-git-token", "git-token");
  session.names.credential("the-registry-password", "registry-password");
  for (const entry of entries) session.record.add({ time: 0, ...entry });
  const violations = await invariant.check({ session });
  return violations.map(({ place, failure }) => `${failure.owner}, ${place}: ${failure.cause}`);
}

test("each credential in each place is a violation of its own", async () => {
  const object = { kind: "Function", metadata: {}, status: { message: btoa("me:the-registry-password") } };

  expect(
    await placesOf(
      noCredentialLeaks,
      { source: "operator", text: "cloning with the-git-token, pushing with the-registry-password" },
      { source: "object", type: "added", object },
      { source: "object", type: "added", object: { kind: "Secret", metadata: {}, data: { a: btoa("the-git-token") } } },
      {
        source: "api",
        user: "operator",
        group: "",
        resource: "configmaps",
        scope: "ops",
        body: { data: { a: "the-git-token" } },
      },
      { source: "container", container: "pod-x/step-fetch", text: "the-git" },
      { source: "container", container: "pod-x/step-fetch", text: "-token" },
    ),
  ).toEqual([
    "operator, the operator's log: git-token",
    "operator, the operator's log: registry-password",
    "operator, a Function's status: registry-password",
    "pair, a ConfigMap object: git-token",
    "pair, the log of step-fetch: git-token",
  ]);
});

const PANIC = `panic: nil map\n\ngoroutine 1 [running]:\nruntime.gopanic()\n\t/go/panic.go:1\nknative.dev/func/cmd.runList(0x0, {0x1})\n\t/src/list.go:4 +0x1d\n`;
const exit = (code, stderr) => ({ source: "exit", by: "cli", pid: 1, args: ["list"], code, stdout: "", stderr });

test.each([
  ["a Go panic", exit(2, PANIC), ["cli, func list: panic: nil map in knative.dev/func/cmd.runList"]],
  ["an uncaught error", exit(1, "TypeError: x\n    at a\n\nNode.js v20.19.0\n"), ["cli, func list: TypeError: x"]],
  ["a CLI that quotes a function's panic", exit(1, `Error: it crashed:\n${PANIC}`), []],
  [
    "a recovered panic",
    {
      source: "operator",
      text: 'ERROR\tObserved a panic\t{"name": "hello", "panic": "nil map", "stacktrace": "goroutine 1 [running]:\\nk8s.io/util/runtime.logPanic({0x1})\\n\\t/a.go:1\\npanic({0x1})\\n\\t/b.go:1\\nexample.com/op.(*R).prepare(0x0)\\n\\t/c.go:1"}',
    },
    ["operator, a pass of the operator: nil map in example.com/op.(*R).prepare"],
  ],
])("the crashes in %s", async (_, entry, places) => {
  expect(await placesOf(noCrash, entry)).toEqual(places);
});
