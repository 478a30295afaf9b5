import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Scheduler } from "./scheduler.ts";

async function runAll(modes, capacity, pick = () => 0) {
  const scheduler = new Scheduler(capacity);
  const running = [];
  const snapshots = [];
  const order = [];
  for (const mode of modes) {
    void scheduler.acquire(mode).then((turn) => {
      running.push({ mode, turn });
      order.push(mode);
      snapshots.push(running.map((entry) => entry.mode));
    });
  }
  for (await tick(); running.length > 0; await tick()) running.splice(pick() % running.length, 1)[0].turn.release();
  return { order, snapshots };
}

test("scenarios are grouped by mode, whatever order they ask in", async () => {
  const { order } = await runAll(["alone", "own", "shared", "own", "none", "shared"], 1);
  expect(order).toEqual(["shared", "shared", "own", "own", "none", "alone"]);
});

test("everyone gets a turn, within the capacity and never beside a mode that it cannot bear", async () => {
  const modes = fc.array(fc.constantFrom("shared", "none", "own", "alone"), { maxLength: 12 });
  const property = fc.asyncProperty(modes, fc.integer({ min: 1, max: 4 }), fc.gen(), async (asked, capacity, gen) => {
    const { order, snapshots } = await runAll(asked, capacity, () => gen(fc.nat));
    expect(order.toSorted()).toEqual(asked.toSorted());
    for (const together of snapshots) {
      expect(together.length).toBeLessThanOrEqual(together.includes("alone") ? 1 : capacity);
      expect(together.includes("shared") && together.includes("own")).toBe(false);
    }
  });
  await fc.assert(property, { seed: 1 });
});

test("a relaxed turn frees capacity but keeps its mode", async () => {
  const scheduler = new Scheduler(1);
  const first = await scheduler.acquire("shared");
  const granted = [];
  for (const mode of ["own", "shared"])
    void scheduler.acquire(mode).then((turn) => granted.push(mode) && turn.release());
  first.relax();
  await tick();
  expect(granted).toEqual(["shared"]);
  first.release();
  await tick();
  expect(granted).toEqual(["shared", "own"]);
});

test("a heavy turn takes the next free place, and holds back as many turns as it weighs", async () => {
  const scheduler = new Scheduler(3);
  const turns = [];
  for (const weight of [1, 1, 3, 1, 1, 1]) void scheduler.acquire("own", { weight }).then((turn) => turns.push(turn));
  await tick();
  expect(turns).toHaveLength(3);
  turns[0].release();
  turns[1].release();
  await tick();
  expect(turns).toHaveLength(3);
  turns[2].release();
  await tick();
  expect(turns).toHaveLength(6);
});

test("within a phase the longest start first, and equal ones in their order", async () => {
  const scheduler = new Scheduler(1);
  const order = [];
  const asked = { a: ["shared", 5], b: ["own", 60], c: ["shared", 15], d: ["shared", 5] };
  await Promise.all(
    Object.entries(asked).map(async ([name, [mode, minutes]]) => {
      const turn = await scheduler.acquire(mode, { minutes });
      order.push(name);
      turn.release();
    }),
  );
  expect(order).toEqual(["c", "a", "d", "b"]);
});

test("among those with one deadline, the first of the selection starts first", async () => {
  const scheduler = new Scheduler(1);
  const order = [];
  await Promise.all(
    [2, 0, 1].map(async (rank) => {
      const turn = await scheduler.acquire("shared", { rank });
      order.push(rank);
      turn.release();
    }),
  );
  expect(order).toEqual([0, 1, 2]);
});

test("a stretch starts one more turn, up to its limit and within the phase, and that turn is not replaced", async () => {
  const scheduler = new Scheduler(1);
  const turns = [];
  for (const mode of ["shared", "shared", "shared", "own"]) void scheduler.acquire(mode).then((t) => turns.push(t));
  const after = async (act) => {
    act();
    await tick();
    return turns.length;
  };
  expect(await after(() => {})).toBe(1);
  expect(await after(() => scheduler.stretch(2))).toBe(2);
  expect(await after(() => scheduler.stretch(2))).toBe(2);
  expect(await after(() => turns[1].release())).toBe(2);
  expect(await after(() => scheduler.stretch(9))).toBe(3);
  expect(await after(() => scheduler.stretch(9))).toBe(3);
});
