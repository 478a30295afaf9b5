import { once } from "node:events";
import { expect, test, vi } from "vitest";
import { type BuildJob, Builds } from "./builds.ts";

const untilCancelled: BuildJob = async ({ cancelled, stopped }) => {
  await Promise.race([once(cancelled, "abort"), once(stopped, "abort")]);
  throw cancelled.reason;
};

test("a Function that found no slot is woken when one is free", async () => {
  const woken: string[] = [];
  await using builds = new Builds({ limit: 1, timeoutMs: 60_000 }, (key) => woken.push(key));
  builds.reserve("n/a", "n/a")?.start(untilCancelled);
  expect(builds.reserve("n/b", "n/b")).toBeUndefined();
  builds.offerSlots();
  expect(woken).toEqual([]);

  await builds.cancel("n/a", "not wanted");
  builds.offerSlots();

  expect(woken).toEqual(["n/a", "n/b"]);
  expect(builds.stateOf("n/a")).toEqual({ kind: "failed", message: "not wanted" });
});

test("two Functions never build one workload at once, and an unused slot is given back", async () => {
  await using builds = new Builds({ limit: 5, timeoutMs: 60_000 }, () => {});
  {
    using _first = builds.reserve("n/a", "n/hello");
    expect(builds.reserve("n/b", "n/hello")).toBeUndefined();
  }
  expect(builds.reserve("n/b", "n/hello")).toBeDefined();
});

test("a build that hangs is cancelled at its deadline", async () => {
  await using builds = new Builds({ limit: 1, timeoutMs: 10 }, () => {});
  builds.reserve("n/a", "n/a")?.start(untilCancelled);

  await vi.waitFor(
    () => expect(builds.stateOf("n/a")).toEqual({ kind: "failed", message: "it took over 0.01s" }),
    30_000,
  );
});
