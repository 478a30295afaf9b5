import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Session } from "./session.ts";
import { Timeline } from "./timeline.ts";
import { wait } from "./wait.ts";

vi.mock("../../process/cpu.ts", () => ({ readCpu: () => ({ time: Date.now() }), slowdown: () => 1 }));
// The fake clock does not reach this module by itself.
vi.mock("node:timers/promises", () => ({
  setTimeout: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
}));

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const change = (apiVersion, kind, type, status) => ({
  type: "modified",
  object: {
    ...{ apiVersion, kind, metadata: { uid: kind, generation: 1 } },
    status: { conditions: [{ type, status, observedGeneration: 1 }] },
  },
});
const answer = (status) => (timeline) =>
  timeline.recordChange(change("functions.dev/v1alpha1", "Function", "Ready", status));
const build = (status) => (timeline) =>
  timeline.recordChange(change("tekton.dev/v1", "PipelineRun", "Succeeded", status));
const every = (seconds, act) =>
  Array.from({ length: 400 / seconds }, (_, n) => [n * seconds, (timeline) => act(timeline, n)]);
const RUNNING = { status: { containerStatuses: [{ state: { running: {} } }] } };

/** Resolves with the second at which a wait for something that never comes gave up, and why. */
async function givesUp(events, description = {}, pods = []) {
  const timeline = new Timeline();
  for (const [second, act] of events) setTimeout(() => act(timeline), second * 1000 + 1);
  const run = { patience: 1, environment: { kind: "embedded" } };
  const session = {
    timeline,
    run,
    namespaces: ["ns"],
    kube: { list: async () => pods },
    signal: new AbortController().signal,
  };
  const never = (signal) => new Promise((_, reject) => signal.addEventListener("abort", reject));
  const told = { headline: () => "No.", wanted: "", seen: () => "", ...description };
  const ended = wait(session as unknown as Session, told, never).catch(({ message }) => [
    Math.floor(Date.now() / 1000),
    /Gave up +(.*)/.exec(message)?.[1],
  ]);
  return (await Promise.all([ended, vi.runAllTimersAsync()]))[0];
}

const REST = "the operator came to rest on another answer";
const SILENT = "nothing new happened for 25s";
const overheard = (timeline, n) => timeline.overhear({ kind: "cli", text: `describe -n other-${n}` });

test.each([
  ["an operator that has answered", [[1, answer("True")]], [4, REST]],
  ["an operator that is slow to answer", [[20, answer("True")]], [23, REST]],
  [
    "an answer from before the last step",
    [
      [0, answer("True")],
      [1, (timeline) => timeline.step("Edit")],
    ],
    [26, SILENT],
  ],
  ["a failure, which may be tried again", [[0, answer("False")]], [25, SILENT]],
  [
    "an answer while a CLI still runs",
    [
      [0, answer("True")],
      [0, (t) => t.cliStarted(process.pid)],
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
    [12, REST],
  ],
  ["a subject that repeats itself", every(1, (timeline) => timeline.note("git", "fetch")), [25, SILENT]],
  ["a neighbour's calls", every(1, overheard), [25, SILENT]],
  [
    "news without end",
    every(5, (timeline, n) => timeline.note("git", `${n}`)),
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
  const stuck = { status: { conditions: [{ type: "PodReadyToStartContainers", status: "False" }] } };

  expect((await givesUp(events, {}, [RUNNING]))[0]).toBeGreaterThanOrEqual(300);
  vi.setSystemTime(0);
  expect(await givesUp(events, {}, [stuck])).toEqual([25, SILENT]);
});

test("a timeline that overflows keeps its end, and says what it left out", () => {
  const timeline = new Timeline();
  for (let n = 0; n < 3_500; n++) timeline.note("api", `request ${n}`);
  timeline.note("condition", "Ready=False");

  const summaries = timeline.entries().map(({ summary }) => summary);

  expect([summaries[0], summaries[1_000], summaries.at(-1)]).toEqual([
    "request 0",
    "501 entries are left out here",
    "Ready=False",
  ]);
});
