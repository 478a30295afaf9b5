import { expect, test } from "vitest";
import { surfaceGaps, surfacePage } from "./surface.ts";

const surface = (items: Record<string, string | null>) => ({
  title: "func",
  source: "its help",
  groups: { Flags: items },
});
const scenarios = [{ id: "deploy-env", covers: ["deploy --env"] }];

test("an item with a scenario or a reason is no gap, and the page shows which", () => {
  const surfaces = [surface({ "deploy --env": null, "deploy --confirm": "Needs a terminal" })];

  expect(surfaceGaps(surfaces, scenarios)).toEqual([]);
  expect(surfacePage(surfaces, scenarios)).toContain(
    "| `deploy --env` | `deploy-env` |  |\n| `deploy --confirm` |  | Needs a terminal |",
  );
  expect(surfacePage(surfaces, scenarios)).toContain("require 1 of its 2 items");
});

test.each([
  [[surface({ "deploy --env": null, "deploy --image": null })], 'No scenario covers "deploy --image"'],
  [[surface({ "deploy --env": "Not yet" })], "its reason in fixtures/surface is outdated"],
  [[surface({})], 'deploy-env covers "deploy --env", which is not in'],
  [[surface({ "deploy --env": null }), surface({ "deploy --env": null })], "twice"],
])("gap %#", (surfaces, message) => {
  expect(surfaceGaps(surfaces, scenarios)).toEqual([expect.stringContaining(message)]);
});
