import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { fakeSession } from "../../../test/support/session.ts";
import { wait } from "./wait.ts";

const machine = vi.hoisted(() => ({ slowdown: 1 }));
vi.mock("../../process/cpu.ts", () => ({ readCpu: () => ({ time: Date.now() }), slowdown: () => machine.slowdown }));
// The fake clock does not reach this module by itself.
vi.mock("node:timers/promises", () => ({
  setTimeout: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)),
}));

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
  machine.slowdown = 1;
});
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
async function givesUp(events, description = {}, session = fakeSession()) {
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

test("a silence is sat out once, and again after any news", async () => {
  const session = fakeSession();
  const news = [[1, () => session.record.add(FETCH)]];

  expect(await givesUp([], {}, session)).toEqual([25, SILENT]);
  expect(await givesUp([], {}, session)).toEqual([33, SILENT]);
  expect(await givesUp(news, {}, session)).toEqual([59, SILENT]);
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

const podOf =
  (name, status, uid = "first") =>
  (session) => {
    const metadata = { uid, name: uid, labels: name && { "function.knative.dev/name": name } };
    const spec = { containers: [{ name: "app", image: "registry/hello:1" }] };
    const type = session.record.entries.some(({ object }) => object?.metadata.uid === uid) ? "modified" : "added";
    const object = { apiVersion: "v1", kind: "Pod", metadata, spec };
    const containerStatuses = [{ name: "app", ...status }];
    session.record.add({
      source: "object",
      time: Date.now(),
      type,
      object: { ...object, status: { containerStatuses } },
    });
  };
const waiting = (reason, message) => ({ state: { waiting: { reason, message } } });
const DENIED = waiting("ErrImagePull", "401 Unauthorized");
const crashed = (restartCount) => ({ restartCount, lastState: { terminated: { exitCode: 3 } } });
const failedService = (session) => {
  const status = { observedGeneration: 1, conditions: [{ type: "Ready", status: "False", reason: "RevisionMissing" }] };
  const object = { apiVersion: "serving.knative.dev/v1", kind: "Service", metadata: { name: "hello", generation: 1 } };
  session.record.add({ source: "object", time: Date.now(), type: "added", object: { ...object, status } });
};
const write = (session) =>
  session.record.add({ source: "api", time: Date.now(), user: "operator", verb: "patch", resource: "secrets" });
const STUCK = "nothing was done to mend that";

test.each([
  ["an image that is refused", [[1, podOf("hello", DENIED)]], [9, STUCK]],
  ["a helper Pod's image", [[1, podOf(undefined, DENIED)]], [9, STUCK]],
  ["an absent Secret", [[1, podOf("hello", waiting("CreateContainerConfigError", "not found"))]], [9, STUCK]],
  ["a container that keeps exiting", [[1, podOf("hello", crashed(2))]], [9, STUCK]],
  ["a Service that has failed", [[1, failedService]], [9, STUCK]],
  [
    "a subject that tries a cure",
    [
      [1, podOf("hello", DENIED)],
      [6, write],
    ],
    [14, STUCK],
  ],
  ["a container that exited once", [[1, podOf("hello", crashed(1))]], [undefined, SILENT]],
  [
    "a pull that was throttled",
    [[1, podOf("hello", waiting("ErrImagePull", "429 Too Many Requests"))]],
    [undefined, SILENT],
  ],
  ["another function's Pod", [[1, podOf("other", DENIED)]], [undefined, SILENT]],
  [
    "a pull that then succeeds",
    [
      [1, podOf("hello", DENIED)],
      [2, podOf("hello", { ready: true })],
    ],
    [undefined, SILENT],
  ],
  [
    "a Pod with a successor",
    [
      [1, podOf("hello", DENIED)],
      [2, podOf("hello", {}, "second")],
    ],
    [undefined, SILENT],
  ],
  [
    "a Pod from before the last step",
    [
      [1, podOf("hello", DENIED)],
      [2, (session) => session.record.step("Mend")],
    ],
    [undefined, SILENT],
  ],
  [
    "an injected fault",
    [
      [1, podOf("hello", DENIED)],
      [1, (session) => session.record.add({ ...FETCH, fault: "status" })],
    ],
    [undefined, SILENT],
  ],
  [
    "a failed Service while a CLI runs",
    [
      [1, failedService],
      [1, (session) => session.record.add(CALL)],
    ],
    [undefined, SILENT],
  ],
])("a wait for a function to run, with %s", async (_, events, [second, why]) => {
  const [at, said] = await givesUp(events, { needsRunning: "hello" });

  expect(said).toBe(why);
  if (why === STUCK) expect(at).toBe(second);
});

test("a wait that allows for failure outlasts a stuck Pod", async () => {
  expect((await givesUp([[1, podOf("hello", DENIED)]]))[1]).toBe(SILENT);
});

test("a wait that ends on a stuck Pod names the image and the cause first", async () => {
  const session = fakeSession();
  podOf("hello", waiting("ErrImagePull", 'failed to pull "registry/hello:1": 401 Unauthorized'))(session);
  const never = (signal) => new Promise((_, reject) => signal.addEventListener("abort", reject));
  const told = { headline: () => "No.", wanted: "", seen: () => "", needsRunning: "hello" };

  const [failure] = await Promise.all([wait(session, told, never).catch((error) => error), vi.runAllTimersAsync()]);

  expect(failure.message.split("\n")[0]).toBe("Pod first cannot pull registry/hello:1: 401 Unauthorized");
  expect(failure.cause).toBe("image pull: credentials");
});

test.each([
  ["cli", 12],
  ["operatorCli", 25],
])("on a starved machine, with a running %s, a stuck Pod ends a wait after %i s", async (by, second) => {
  machine.slowdown = 3;
  const events = [
    [0, (session) => session.record.add({ ...CALL, by })],
    [1, podOf("hello", DENIED)],
  ];

  expect(await givesUp(events, { needsRunning: "hello" })).toEqual([second, STUCK]);
});
