import { expect, test } from "vitest";
import { generationFell, readyBesideFalse, timeMovedAlone } from "./status.ts";

const version = (...conditions) => ({ metadata: { name: "hello" }, status: { conditions } });
const ready = (fields) => ({
  type: "Ready",
  status: "True",
  observedGeneration: 2,
  lastTransitionTime: "t1",
  ...fields,
});

test("Ready may stand beside an unknown condition, but not beside a false one", () => {
  expect(readyBesideFalse(version(ready(), { type: "Deployed", status: "Unknown" }))).toEqual([]);
  expect(readyBesideFalse(version(ready({ status: "False" }), { type: "Deployed", status: "False" }))).toEqual([]);
  expect(readyBesideFalse(version(ready(), { type: "Deployed", status: "False" }))).toMatchObject([
    { reason: expect.stringContaining("Deployed=False") },
  ]);
});

test("observedGeneration may stay or rise, in the status and in each condition", () => {
  expect(generationFell(version(ready({ observedGeneration: 3 })), version(ready()))).toEqual([]);
  expect(generationFell(version(ready({ observedGeneration: 1 })), version(ready()))).toMatchObject([
    { reason: expect.stringContaining("from 2 to 1") },
  ]);
  const top = (observedGeneration) => ({ metadata: { name: "hello" }, status: { observedGeneration } });
  expect(generationFell(top(1), top(2))).toMatchObject([{ reason: expect.stringContaining("from 2 to 1") }]);
});

test("a transition time may move with the status, and not with the reason", () => {
  const later = { lastTransitionTime: "t2" };
  expect(timeMovedAlone(version(ready({ ...later, status: "False" })), version(ready()))).toEqual([]);
  expect(timeMovedAlone(version(ready({ ...later, reason: "Other" })), version(ready()))).toMatchObject([
    { reason: expect.stringContaining("from t1 to t2") },
  ]);
});
