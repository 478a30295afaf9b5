import fc from "fast-check";
import { expect, test } from "vitest";
import { goBoolean, goDuration } from "./go-formats.ts";

test.each([
  ["0", 0],
  ["+0", 0],
  ["1m30.5s", 90_500],
  [".5h", 1_800_000],
  ["1.s", 1000],
  ["2000us", 2],
  ["2000µs", 2],
  ["", undefined],
  ["90", undefined],
  ["-1s", undefined],
  ["1d", undefined],
  ["1s ", undefined],
  [".s", undefined],
])("the duration %j is %s ms", (text, ms) => {
  expect(goDuration(text)).toBe(ms);
});

test("a duration is the sum of its parts", () => {
  const part = fc.nat(999);
  const property = fc.property(part, part, part, part, (h, m, s, ms) => {
    expect(goDuration(`${h}h${m}m${s}s${ms}ms`)).toBe(((h * 60 + m) * 60 + s) * 1000 + ms);
  });
  fc.assert(property, { seed: 1 });
});

test("booleans have Go's spellings only", () => {
  expect(["1", "T", "True", "0", "f", "FALSE"].map(goBoolean)).toEqual([true, true, true, false, false, false]);
  expect(["", "tRUE", "yes"].map(goBoolean)).toEqual([undefined, undefined, undefined]);
});
