import { expect, onTestFinished, test, vi } from "vitest";
import { attempt } from "../../test/support/sample-run.ts";
import { Display } from "./display.ts";

test("a terminal shows the time left, by the rate of the scenarios that were not skipped", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let last = "";
  using display = new Display({ isTTY: true, columns: 80, write: (text) => (last = text) }, { NO_COLOR: "1" });
  const after = (ms) => vi.advanceTimersByTime(ms) && last;

  display.scenarios(25);
  for (const id of ["a", "b"]) display.result(attempt(id, { status: "skipped" }));
  expect(after(30_000)).toMatch(/ 2 of 25 scenarios done$/);
  for (const id of ["c", "d", "e"]) display.result(attempt(id));
  expect(after(100)).toMatch(/ 5 of 25 scenarios done, about 3 min left$/);
  expect(after(180_000)).toMatch(/done, about 20s left$/);
  expect(after(30_000)).toMatch(/done$/);

  display.scenarios(4);
  expect(after(100)).toMatch(/ 0 of 4 scenarios done$/);
});
