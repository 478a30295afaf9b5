import { expect, test } from "vitest";
import { define } from "../scenario/engine/definition.ts";
import { focusOnSubject } from "./focus.ts";

const judged = {
  cli: ["cli"],
  op: ["operator"],
  rebuild: ["operator", "operatorCli"],
  platform: "environment",
  any: "subjects",
};
const catalogue = Object.entries(judged).map(([id, judges]) => define("a", id, { title: "", level: "must", judges }));
const ALL = "cli op rebuild platform any";

test.each([
  [{ cli: "a" }, "cli any"],
  [{ operator: "a" }, "op rebuild any"],
  [{ operatorImage: "a" }, "op rebuild any"],
  [{ operatorCli: "a" }, "rebuild any"],
  [{ cli: "a", operatorCli: "a" }, "cli rebuild any"],
  [{ cli: "a", scenario: ["platform"] }, "cli platform any"],
  [{}, ALL],
  [{ cli: "a", operatorCli: "b" }, "cli rebuild any"],
  [{ cli: "a", operator: "b" }, "cli op rebuild any"],
  [{ cli: "a", operator: "b", suite: ["a"] }, ALL],
  [{ cli: "a", mutant: "b" }, ALL],
  [{ cli: "a", profile: "all" }, ALL],
])("under the profile contract, %j selects %s", (options, ids) => {
  expect(focusOnSubject(catalogue, { profile: "contract", ...options }).map(({ id }) => id)).toEqual(ids.split(" "));
});

test("a selection in which nothing judges the subject is refused", () => {
  expect(() => focusOnSubject(catalogue.slice(1, 4), { profile: "contract", cli: "a" })).toThrow("not tested");
});
