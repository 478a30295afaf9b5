import { expect, test } from "vitest";
import { failureOf } from "./blame.ts";

function failureAfter(body: () => unknown) {
  try {
    body();
  } catch (error) {
    return failureOf(error, ["cli"]);
  }
}

test.each([
  ["toBe", () => expect(200).toBe(401)],
  ["toBeOneOf", () => expect(200).toBeOneOf([401, 403])],
  ["toSatisfy", () => expect(200).toSatisfy((status: number) => status > 400)],
  ["toMatchObject", () => expect({ status: 200 }).toMatchObject({ status: expect.toBeOneOf([401]) })],
])("a failed %s fails the subject", (_matcher, body) => {
  expect(failureAfter(body)).toMatchObject({ owner: "cli", kind: "miss" });
});

test("any other error blames the harness", () => {
  expect(failureAfter(() => JSON.parse("{"))).toMatchObject({ owner: "harness", kind: "error" });
});

test("a matcher is shown by its name and its sample", () => {
  let thrown: unknown;
  try {
    expect([{ log: "a" }]).toMatchObject([{ log: expect.stringMatching(/b/), code: expect.any(Number) }]);
  } catch (error) {
    thrown = error;
  }
  expect(failureOf(thrown, ["cli"]).wanted?.replace(/\s+/g, " ")).toBe(
    "[ { log: StringMatching(/b/), code: Any([Function: Number]) } ]",
  );
});

test.each([
  ["toBe", () => expect(true, "the status: no password").toBe(false), "true != false"],
  ["toBeOneOf", () => expect(200, "the status: no password").toBeOneOf([401]), "200"],
  ["not.toBe", () => expect(1, "the status: no password").not.toBe(1), "1 != 1"],
])("the label of a failed %s is its step, apart from its cause", (_matcher, body, cause) => {
  expect(failureAfter(body)).toMatchObject({ step: "the status: no password", cause });
});

test("an expect without a label has no step, whatever its values say", () => {
  expect(failureAfter(() => expect("a: expected b").toBe("c"))?.step).toBeUndefined();
});
