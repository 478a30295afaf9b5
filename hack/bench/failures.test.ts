import { expect, test } from "vitest";
import { figureOf, spread } from "./failures.ts";

const report = (...attempts) => ({
  subjects: { operator: { name: "manager" } },
  scenarios: attempts.map(([status, durationMs]) => ({ attempts: [{ status, durationMs }] })),
});

test("the figure is the mean failure over the mean pass, without skips and errors", () => {
  const results = report(["failed", 9000], ["passed", 2000], ["passed", 4000], ["skipped", 0], ["error", 50_000]);
  expect(figureOf(results)).toMatchObject({ value: 3, atMost: 2 });
});

test("a report without a failure gives no figure", () => {
  expect(() => figureOf(report(["passed", 2000]))).toThrow("0 failed and 1 passed");
});

test("a sample is spread evenly, and is at most the whole", () => {
  expect(spread([0, 1, 2, 3, 4, 5], 3)).toEqual([0, 2, 4]);
  expect(spread([0, 1], Infinity)).toEqual([0, 1]);
});
