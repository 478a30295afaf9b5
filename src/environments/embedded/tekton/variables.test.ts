import fc from "fast-check";
import { expect, test } from "vitest";
import { paramVariables, substitute } from "./variables.ts";

const variables = paramVariables(
  [{ name: "tag", default: "latest" }],
  [
    { name: "image", value: "app" },
    { name: "flags", value: ["-a", "-b"] },
  ],
);

test.each([
  ["$(params.image):$(params['tag'])", "app:latest"],
  ["$(params.flags[1])", "-b"],
  [
    ["run", "$(params.flags[*])", "end"],
    ["run", "-a", "-b", "end"],
  ],
  [{ value: "$(params.flags[*])" }, { value: ["-a", "-b"] }],
  ["$(date) $(params.other) $(cat $(params.image))", "$(date) $(params.other) $(cat app)"],
])("%j becomes %j", (written, replaced) => {
  expect(substitute(written, variables)).toEqual(replaced);
});

test("a param's value is inserted as it is", () => {
  const text = fc
    .array(fc.oneof(fc.string(), fc.constantFrom("$&", "$1", "$(params.x)")))
    .map((parts) => parts.join(""));
  const intact = fc.property(text, (value) => {
    expect(substitute("<$(params.x)>", paramVariables([], [{ name: "x", value }]))).toBe(`<${value}>`);
  });
  fc.assert(intact, { seed: 1 });
});
