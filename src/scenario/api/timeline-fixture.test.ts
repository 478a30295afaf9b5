import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { fakeSession } from "../../../test/support/session.ts";
import { TimelineFixture } from "./timeline-fixture.ts";

const machine = vi.hoisted(() => ({ idleCores: 0, load: 0, usableCores: 2 }));

vi.mock("node:os", () => ({
  cpus: () => [{ times: { idle: Date.now() * machine.idleCores } }, { times: { idle: 0 } }],
  loadavg: () => [machine.load],
  availableParallelism: () => machine.usableCores,
}));
// The fake clock does not reach this module by itself.
vi.mock("node:timers/promises", () => ({
  setTimeout: (ms: number) => new Promise((resolve) => setTimeout(resolve, Math.ceil(ms))),
}));

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

interface Case extends Partial<typeof machine> {
  patience?: number;
  kind?: string;
  seconds?: number;
  /** When a subject writes, in seconds. */
  writes?: number[];
  entries?: [number, object][];
}

const write = { source: "api", scope: "ns", user: "operator", verb: "update", group: "", status: 200 } as const;

/** Resolves with the seconds that `settled` took on the fake clock. */
async function settle({
  patience = 1,
  kind = "embedded",
  seconds,
  writes = [],
  entries = [],
  ...state
}: Case): Promise<number> {
  Object.assign(machine, { idleCores: 0, load: 0, usableCores: 2 }, state);
  const session = fakeSession({ patience, kind });
  for (const [at, entry] of [...writes.map((at) => [at, { ...write, resource: "secrets" }]), ...entries]) {
    setTimeout(() => session.record.add({ ...entry, time: Date.now() }), at * 1000);
  }
  const settled = new TimelineFixture(session).settled(seconds).then(() => Date.now() / 1000);
  return (await Promise.all([settled, vi.runAllTimersAsync()]))[0];
}

test.each<[string, Case, number]>([
  ["an idle machine", { idleCores: 2 }, 1.5],
  ["an idle machine, whatever the patience and the past load", { idleCores: 1, patience: 4, load: 8 }, 1.5],
  ["an idle machine, from the last write", { idleCores: 2, writes: [1, 2] }, 3.5],
  ["a full machine with no queue", { load: 2 }, 1.5],
  ["a full machine, by the patience", { patience: 3, load: 2 }, 4.5],
  ["a starved machine, by the load", { load: 8 }, 6],
  ["a starved machine, from a write that was slow to come", { load: 8, writes: [4] }, 10],
  ["a starved machine, but not the part that is a subject's own timer", { load: 8, seconds: 8 }, 12.5],
  ["any load, within a limit", { load: 500 }, 12],
  ["a machine that is full half of the time", { idleCores: 0.5, patience: 3 }, 2.25],
  ["idle cores that the run may not use", { idleCores: 1, usableCores: 1, patience: 3 }, 4.5],
  ["a cluster elsewhere", { idleCores: 2, kind: "existing", patience: 4 }, 6],
])("watches for long enough on %s", async (_, given, seconds) => {
  expect(await settle(given)).toBeCloseTo(seconds, 1);
});

test("fails subjects that never rest", async () => {
  const writes = Array.from({ length: 60 }, (_, second) => second);
  await expect(settle({ idleCores: 2, writes })).rejects.toThrow("The subjects did not come to rest.");
});

test("fails a hot loop by its writes, and not as many writes to different Functions", async () => {
  const burst = (nameOf) =>
    Array.from({ length: 150 }, (_, n) => [n / 50, { ...write, resource: "functions/status", name: nameOf(n) }]);

  await expect(settle({ idleCores: 2, entries: burst(() => "hello") })).rejects.toThrow("did not come to rest");
  vi.setSystemTime(0);
  expect(await settle({ idleCores: 2, entries: burst((n) => `hello-${n}`) })).toBeCloseTo(4.5, 1);
});

test("a rest that was seen holds until a subject works or the scenario takes a step", async () => {
  Object.assign(machine, { idleCores: 2, load: 0 });
  const session = fakeSession();
  const { activity, record } = session;
  const rest = (seconds?: number) =>
    Promise.all([new TimelineFixture(session).settled(seconds), vi.runAllTimersAsync()]);

  await rest(0.5);
  expect(activity.isStillAtRest()).toBe(false);
  for (const act of [
    () => record.step("Edit"),
    () => record.add({ ...write, resource: "secrets", time: Date.now() }),
  ]) {
    await rest();
    expect(activity.isStillAtRest()).toBe(true);
    act();
    expect(activity.isStillAtRest()).toBe(false);
  }
});

test("gives a back-off time to reach the longer rest that a starved machine asks for", async () => {
  // controller-runtime's, with passes that take a second: a pause of 12 s first comes after 39 s.
  const writes = [1, 2, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 21, 28, 39, 60];
  expect(await settle({ load: 500, writes })).toBeCloseTo(51, 1);
});

test("fails subjects that never rest on a starved machine too", async () => {
  const writes = Array.from({ length: 100 }, (_, second) => second);
  await expect(settle({ load: 500, writes })).rejects.toThrow("The subjects did not come to rest.");
});

test("does not blame subjects that have come to rest for the time that it takes to be sure", async () => {
  const writes = Array.from({ length: 30 }, (_, second) => second);
  expect(await settle({ load: 8, writes })).toBeCloseTo(35, 1);
});

const call = { source: "call", by: "operatorCli", pid: 1, args: ["deploy"] };
const exit = { ...call, source: "exit", code: 0, stdout: "", stderr: "" };
const answer = {
  source: "object",
  type: "added",
  object: { apiVersion: "functions.dev/v1alpha1", kind: "Function", metadata: {}, status: {} },
};
const held = { source: "registry", action: "pull", fault: "hold", status: 0 };

test.each<[string, Case["entries"], number]>([
  [
    "a CLI that runs in silence is work",
    [
      [1, call],
      [9, exit],
    ],
    10.5,
  ],
  [
    "a CLI that waits for a held request is not",
    [
      [1, call],
      [1, held],
    ],
    1.5,
  ],
  ["nor is one that is asked for its version", [[1, { ...call, args: ["version"] }]], 1.5],
  ["an operator's second pass is waited out", [[0, answer]], 6.5],
  [
    "and so is what that pass starts",
    [
      [0, answer],
      [5, call],
      [9, exit],
    ],
    10.5,
  ],
])("%s", async (_, entries, seconds) => {
  expect(await settle({ idleCores: 2, entries })).toBeCloseTo(seconds, 1);
});

test("fails a CLI that never ends", async () => {
  await expect(settle({ idleCores: 2, entries: [[0, call]] })).rejects.toThrow("The subjects did not come to rest.");
});

test("gives the subjects' requests by their fields, and only their work since a time", async () => {
  const session = fakeSession();
  session.record.add({ ...write, resource: "secrets", time: 1 });
  session.record.add({ ...write, resource: "configmaps", time: 2 });
  session.record.add({ ...write, resource: "leases", time: 3 });
  session.record.add({ ...write, verb: "get", resource: "secrets", time: 4 });
  const fixture = new TimelineFixture(session);
  expect((await fixture.apiRequests({ resource: "secrets" })).map(({ verb }) => verb)).toEqual(["update", "get"]);
  expect(await fixture.workSince(2)).toEqual(["operator: update configmaps -> 200"]);
});
