import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { whileIdle } from "./cpu.ts";

const machine = vi.hoisted(() => ({ idleCores: 0, usableCores: 2 }));

vi.mock("node:os", () => ({
  cpus: () => [{ times: { idle: Date.now() * machine.idleCores } }, { times: { idle: 0 } }],
  loadavg: () => [0],
  availableParallelism: () => machine.usableCores,
}));

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

test.each([
  ["half a core is idle", { idleCores: 0.5, usableCores: 2 }, 4],
  ["less is idle", { idleCores: 0.4, usableCores: 2 }, 0],
  ["the idle core may be one that the run cannot use", { idleCores: 1, usableCores: 1 }, 0],
])("the calls in a second, and none after the end, when %s", (_, state, calls) => {
  Object.assign(machine, state);
  const callback = vi.fn();
  const watching = whileIdle(callback);
  vi.advanceTimersByTime(1000);
  watching[Symbol.dispose]();
  vi.advanceTimersByTime(1000);
  expect(callback).toHaveBeenCalledTimes(calls);
});
