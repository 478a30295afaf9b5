import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { deadlineWith } from "./deadline.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

test("a deadline outlasts a garbage collection", async () => {
  const deadline = deadlineWith(200, new AbortController().signal);
  const aborted = once(deadline, "abort");
  await setImmediate();
  collectGarbage();

  await aborted;

  expect(deadline.reason.name).toBe("TimeoutError");
});
