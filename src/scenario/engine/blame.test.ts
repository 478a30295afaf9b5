import { expect, test } from "vitest";
import { verdictOf } from "./verdict.ts";

function verdictAfter(body: () => unknown) {
  try {
    body();
  } catch (error) {
    return verdictOf(error, { judges: ["cli"] });
  }
}

test.each([
  ["toBe", () => expect(200).toBe(401)],
  ["toBeOneOf", () => expect(200).toBeOneOf([401, 403])],
  ["toSatisfy", () => expect(200).toSatisfy((status: number) => status > 400)],
  ["toMatchObject", () => expect({ status: 200 }).toMatchObject({ status: expect.toBeOneOf([401]) })],
])("a failed %s fails the subject", (_matcher, body) => {
  expect(verdictAfter(body)).toMatchObject({ status: "failed" });
});

test("any other error blames the harness", () => {
  expect(verdictAfter(() => JSON.parse("{"))).toMatchObject({ status: "error" });
});

test("a matcher is shown by its name and its sample", () => {
  let thrown: unknown;
  try {
    expect([{ log: "a" }]).toMatchObject([{ log: expect.stringMatching(/b/), code: expect.any(Number) }]);
  } catch (error) {
    thrown = error;
  }
  expect(verdictOf(thrown, { judges: ["cli"] }).wanted?.replace(/\s+/g, " ")).toBe(
    "[ { log: StringMatching(/b/), code: Any([Function: Number]) } ]",
  );
});
