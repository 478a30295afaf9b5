import { expect, test } from "vitest";
import { define } from "../scenario/engine/definition.ts";
import { select } from "./catalogue.ts";

const catalogue = [
  define("a", "promised", { title: "", level: "must", basis: "documented" }),
  define("a", "expected", { title: "", level: "should", basis: "expected", replaces: ["retired"] }),
  define("b", "advised", { title: "", level: "should", basis: "advice" }),
];
const ids = (selection) => select(catalogue, selection).map(({ id }) => id);

test("the profile contract leaves out advice", () => {
  expect(ids({})).toEqual(["promised", "expected", "advised"]);
  expect(ids({ profile: "contract" })).toEqual(["promised", "expected"]);
  expect(ids({ profile: "contract", level: "must" })).toEqual(["promised"]);
});

test("a retired id selects the scenario that holds its checks, once", () => {
  expect(ids({ scenario: ["retired"] })).toEqual(["expected"]);
  expect(ids({ scenario: ["retired", "expected"] })).toEqual(["expected"]);
});

test("what is named and left out by the profile is refused", () => {
  expect(() => ids({ profile: "contract", scenario: ["promised", "advised"] })).toThrow(
    '"advised" is advice, which --profile contract leaves out',
  );
  expect(() => ids({ profile: "contract", suite: ["b"] })).toThrow("leaves out all of those named");
});
