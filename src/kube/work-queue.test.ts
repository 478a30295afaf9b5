import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { WorkQueue } from "./work-queue.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("a key runs on one worker at a time, and additions during a run make one more run", async () => {
  const started: string[] = [];
  const reconcile = (key) => {
    started.push(key);
    return new Promise((resolve) => setTimeout(resolve, 10));
  };
  const queue = new WorkQueue({ reconcile, onError: () => {}, concurrency: 2 });
  for (const key of ["a", "a", "a", "b", "c"]) queue.add(key);
  await vi.advanceTimersByTimeAsync(1);
  expect(started).toEqual(["a", "b"]);
  await vi.runAllTimersAsync();
  expect(started).toEqual(["a", "b", "a", "c"]);
});

test("failures back off up to the limit", async () => {
  const times: number[] = [];
  const start = Date.now();
  const reconcile = async () => {
    if (times.push(Date.now() - start) < 5) throw new Error("not yet");
  };
  new WorkQueue({ reconcile, onError: () => {}, concurrency: 1, minBackoffMs: 10, maxBackoffMs: 40 }).add("a");
  await vi.runAllTimersAsync();
  expect(times).toEqual([0, 10, 30, 70, 110]);
});

test("disposal aborts running work and drops the rest", async () => {
  const reconcile = vi.fn((_key, signal) => new Promise((resolve) => signal.addEventListener("abort", resolve)));
  const queue = new WorkQueue({ reconcile, onError: () => {}, concurrency: 1 });
  queue.add("a");
  queue.add("b");
  queue.addAfter("c", 10);
  await vi.advanceTimersByTimeAsync(1);
  await queue[Symbol.asyncDispose]();
  await vi.runAllTimersAsync();
  expect(reconcile.mock.calls.map(([key]) => key)).toEqual(["a"]);
});
