import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { fakeSession } from "../../../test/support/session.ts";
import { wait } from "./wait.ts";

vi.mock("../../process/cpu.ts", () => ({ readCpu: () => ({ time: Date.now() }), slowdown: () => 1 }));
// The fake clock does not reach this module by itself.
vi.mock("node:timers/promises", () => ({
  setTimeout: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
}));

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const change =
  (apiVersion, kind, status, labels = {}) =>
  (session) =>
    session.record.add({
      ...{ source: "object", time: Date.now(), type: "modified" },
      object: { apiVersion, kind, metadata: { uid: kind, generation: 1, labels }, status },
    });
const condition = (type, status) => ({ type, status, observedGeneration: 1 });
const answer = (status, ...more) =>
  change("functions.dev/v1alpha1", "Function", { conditions: [condition("Ready", status), ...more] });
const build = (status) => change("tekton.dev/v1", "PipelineRun", { conditions: [condition("Succeeded", status)] });
const pod = (status) => change("v1", "Pod", status, { "tekton.dev/pipelineRun": "build" });
const every = (seconds, act) =>
  Array.from({ length: 400 / seconds }, (_, n) => [n * seconds, (session) => act(session, n)]);
const FETCH = { source: "git", time: 0, action: "fetch", repository: "source", auth: "anonymous", status: 200 };
const CALL = { source: "call", time: 0, by: "operatorCli", pid: 1, args: ["deploy"] };

/** Resolves with the second at which a wait for something that never comes gave up, and why. */
async function givesUp(events, description = {}) {
  const session = fakeSession();
  for (const [second, act] of events) setTimeout(() => act(session), second * 1000 + 1);
  const never = (signal) => new Promise((_, reject) => signal.addEventListener("abort", reject));
  const told = { headline: () => "No.", wanted: "", seen: () => "", ...description };
  const ended = wait(session, told, never).catch(({ message }) => [
    Math.floor(Date.now() / 1000),
    /Gave up +(.*)/.exec(message)?.[1],
  ]);
  return (await Promise.all([ended, vi.runAllTimersAsync()]))[0];
}

const REST = "the operator came to rest on another answer";
const SILENT = "nothing new happened for 25s";
const overheard = (session, n) => session.activity.overhear({ ...CALL, args: ["version"], pid: n });

test.each([
  ["an operator that has answered", [[1, answer("True")]], [9, REST]],
  [
    "an answer with a question still open",
    [[1, answer("True", condition("MiddlewareUpToDate", "Unknown"))]],
    [26, SILENT],
  ],
  [
    "a second pass after 5 s",
    [
      [0, answer("True")],
      [5, (session) => session.record.add(FETCH)],
    ],
    [13, REST],
  ],
  ["an operator that is slow to answer", [[20, answer("True")]], [28, REST]],
  [
    "an answer from before the last step",
    [
      [0, answer("True")],
      [1, (session) => session.record.step("Edit")],
    ],
    [26, SILENT],
  ],
  ["a failure, which may be tried again", [[0, answer("False")]], [25, SILENT]],
  [
    "an answer while a CLI still runs",
    [
      [0, answer("True")],
      [0, (session) => session.record.add(CALL)],
    ],
    [25, SILENT],
  ],
  [
    "an answer while a build runs",
    [
      [0, answer("True")],
      [0, build("Unknown")],
      [9, build("True")],
    ],
    [17, REST],
  ],
  ["a subject that repeats itself", every(1, (session) => session.record.add(FETCH)), [25, SILENT]],
  ["a neighbour's calls", every(1, overheard), [25, SILENT]],
  [
    "news without end",
    every(5, (session, n) => session.record.add({ ...FETCH, repository: `${n}` })),
    [145, "it was not reached within 145s"],
  ],
])("gives up in time on %s", async (_, events, expected) => {
  expect(await givesUp(events)).toEqual(expected);
});

test("a wait that allows for silence does not end at rest", async () => {
  expect(await givesUp([[0, answer("True")]], { silenceSeconds: 60 })).toEqual([60, "nothing new happened for 60s"]);
});

test("a build whose step runs is progress for as long as it takes, and one whose Pod is stuck is not", async () => {
  const events = [
    [0, build("Unknown")],
    [300, build("False")],
  ];
  const stuck = pod({ conditions: [{ type: "PodReadyToStartContainers", status: "False" }] });
  const running = pod({ containerStatuses: [{ state: { running: {} } }] });

  expect((await givesUp([...events, [0, running]]))[0]).toBeGreaterThanOrEqual(300);
  vi.setSystemTime(0);
  expect(await givesUp([...events, [0, stuck]])).toEqual([25, SILENT]);
});

test("a back-off that doubles from 5 s is waited out after injected faults", async () => {
  const refused = (session) => session.record.add({ ...FETCH, status: 503, fault: "status" });
  const events = [0, 5, 15, 35, 75].map((second) => [second, refused]);

  expect(await givesUp(events)).toEqual([163, "nothing new happened for 88s"]);
});

test("faults without end are no progress", async () => {
  const refused = (session) => session.record.add({ ...FETCH, status: 503, fault: "status" });

  expect(await givesUp(every(1, refused))).toEqual([30, SILENT]);
});
