import { expect, test } from "vitest";
import { define, repetitionsOf } from "../scenario/engine/definition.ts";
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

test("patterns and lists select, and one that matches nothing is refused", () => {
  expect(ids({ scenario: ["*ised"] })).toEqual(["promised", "advised"]);
  expect(ids({ scenario: ["adv?sed, retired,"] })).toEqual(["expected", "advised"]);
  expect(ids({ scenario: ["*ised"], profile: "contract" })).toEqual(["promised"]);
  expect(() => ids({ scenario: ["promised,ised*"] })).toThrow('no scenario matches "ised*"');
  expect(() => ids({ scenario: ["(.*"] })).toThrow("no scenario matches");
  expect(() => ids({ scenario: [","] })).toThrow('there is no scenario ","');
});

test("what is named and left out by the profile is refused", () => {
  expect(() => ids({ profile: "contract", scenario: ["promised", "advised"] })).toThrow(
    '"advised" is advice, which --profile contract leaves out',
  );
  expect(() => ids({ profile: "contract", suite: ["b"] })).toThrow("leaves out all of those named");
});

const rebuild = define("c", "rebuild", { title: "", level: "must", needs: ["operator:builds"] });
const local = define("c", "local", { title: "", level: "must", needs: ["cli:build"] });
const npm = define("c", "npm", { title: "", level: "must", needs: ["cli:remote-build"], runtimes: ["node"] });
const building = [...catalogue, rebuild, ...repetitionsOf(rebuild), local, ...repetitionsOf(local), npm];
const chosen = (selection) =>
  select(building, selection)
    .map(({ id }) => id)
    .join(" ");

test.each([
  [{ suite: ["c"] }, "rebuild rebuild-go rebuild-python local local-python npm"],
  [{ scenario: ["rebuild"] }, "rebuild"],
  [{ runtime: "go" }, "rebuild local"],
  [{ runtime: "go", scenario: ["rebuild-go"] }, "rebuild-go"],
  [{ runtime: "node" }, "promised expected advised rebuild local npm"],
])("%j selects %s", (selection, wanted) => {
  expect(chosen(selection)).toBe(wanted);
});

test("a runtime that the selection cannot use is refused", () => {
  expect(() => chosen({ runtime: "go", scenario: ["rebuild", "npm"] })).toThrow('"npm" has only node functions');
  expect(() => chosen({ runtime: "go", suite: ["a"] })).toThrow("none of those named builds a go function");
});
