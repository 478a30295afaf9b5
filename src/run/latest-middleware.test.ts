import { expect, test, vi } from "vitest";
import { attempt } from "../scenario/engine/attempt.ts";
import { learnLatestMiddleware } from "./latest-middleware.ts";

// Only a real cluster has an operator whose CLI cannot be asked.
vi.mock("../scenario/engine/attempt.ts");
vi.mock("../scenario/engine/connection.ts");

const FEATURE = "operator:latest-middleware";
const facts = {
  latestMiddleware: { cli: "3.0.2" },
  features: { present: [], unavailable: [FEATURE] },
  whyUnavailable: { [FEATURE]: "its CLI cannot be asked" },
};
const run = { subjects: { ...facts, runtime: "node", byRuntime: { node: facts, go: facts, python: facts } } };

test.each([
  ["not-started", [FEATURE]],
  ["down", [FEATURE]],
  ["miss", []],
])("after a probe that ends as %s, the scenarios have %j", async (kind, present) => {
  vi.mocked(attempt).mockResolvedValue({ attempt: { checks: [{ failure: { kind } }] } });

  expect((await learnLatestMiddleware(run, undefined)).features.present).toEqual(present);
});
