import { expect, test } from "vitest";
import { withVariables } from "./options.ts";

test("variables win over the setup's options", () => {
  const env = {
    FUNC_CONFORMANCE_OPERATOR_CLI: "my tools/func",
    FUNC_CONFORMANCE_PROFILE: "contract",
    FUNC_CONFORMANCE_REQUIRE: "cli:sync, operator:ssh",
  };
  expect(withVariables({ cli: "func", profile: "all" }, env)).toEqual({
    cli: "func",
    operatorCli: "my tools/func",
    profile: "contract",
    require: ["cli:sync", "operator:ssh"],
  });
});

test("a value that is not among the choices is refused under the name that it was given", () => {
  expect(() => withVariables({}, { FUNC_CONFORMANCE_ENV: "cloud" })).toThrow("FUNC_CONFORMANCE_ENV must be one of");
  expect(() => withVariables({ level: "may" }, {})).toThrow('the option level must be one of must, should, not "may"');
});
