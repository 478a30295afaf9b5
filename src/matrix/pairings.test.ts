import fc from "fast-check";
import { expect, test } from "vitest";
import { pairingsOf } from "./pairings.ts";

const choices = (axes, hasPods = false) => pairingsOf(axes, hasPods).map(({ choice }) => choice);

test("an axis that is left out is the reference, and each CLI is also the operator's", () => {
  expect(pairingsOf({ cli: ["func@1.22.2", "func-ref"] }, false)).toEqual([
    {
      ...{ cli: "func@1.22.2", operator: "func-ref-operator", reportDir: "cells/func@1.22.2_func-ref-operator" },
      choice: { cli: "func@1.22.2", operatorCli: "func@1.22.2" },
    },
    { cli: "func-ref", operator: "func-ref-operator", reportDir: "cells/func-ref_func-ref-operator", choice: {} },
  ]);
});

test("manifests and func-utils go to the user's own subjects: one to all, or several in order", () => {
  const operator = ["./a", "func-operator@0.3.2", "func-ref-operator", "./b"];
  const manifests = (operatorManifest) =>
    choices({ operator, operatorImage: ["c:1"], operatorManifest }).map((choice) => choice.operatorManifest);
  expect(manifests(["m"])).toEqual(["m", undefined, undefined, "m", "m"]);
  expect(manifests(["1", "2", "3"])).toEqual(["1", undefined, undefined, "2", "3"]);
  const utils = choices({ cli: ["func-ref", "func@latest", "./func"], funcUtil: ["u"] }).map((c) => c.funcUtil);
  expect(utils).toEqual([undefined, undefined, "u"]);
});

test("one func-utils image goes to the releases too", () => {
  const image = "ghcr.io/knative/func-utils@sha256:1";
  const utils = choices({ cli: ["func-ref", "func@latest", "./func"], funcUtil: [image] }).map((c) => c.funcUtil);
  expect(utils).toEqual([undefined, image, image]);
});

test("an operator from a release or an image drives its own func, in a pod or not", () => {
  const axes = { cli: ["./func"], operator: ["./a", "func-operator@latest"], operatorImage: ["c:1"] };
  expect(choices(axes, true).map(({ operatorCli }) => operatorCli)).toEqual(["./func", undefined, undefined]);
  expect(choices(axes).map(({ operatorCli }) => operatorCli)).toEqual(["./func", "from-image", "from-image"]);
});

test("--operator-cli names the func of all operators or of each, which brings its func-util where no CLI does", () => {
  const driven = (axes) =>
    choices({ operator: ["./a", "func-operator@latest"], ...axes }).map((c) => [c.operatorCli, c.funcUtil]);
  expect(driven({ cli: ["./func"], funcUtil: ["u"], operatorCli: ["./other"] })).toEqual([
    ["./other", "u"],
    ["./other", "u"],
  ]);
  expect(driven({ funcUtil: ["u"], operatorCli: ["func-ref", "./other"] })).toEqual([
    [undefined, undefined],
    ["./other", "u"],
  ]);
});

test("the func that an operator drives gets its own func-util, and the CLI keeps its", () => {
  const utils = (axes) =>
    pairingsOf({ cli: ["./old", "./new"], funcUtil: ["o", "n"], ...axes }, false).map((p) => [
      p.choice.funcUtil,
      p.cliFuncUtil,
    ]);
  expect(utils({ operatorCli: ["./new"] })).toEqual([
    ["n", "o"],
    ["n", undefined],
  ]);
  expect(utils({ operator: ["func-operator@latest"] })[0]).toEqual(["ghcr.io/knative/func-utils:v2", "o"]);
});

test.each([
  [{ cli: ["a", "a"] }, "named twice"],
  [{ operator: ["a", "b", "c"], operatorManifest: ["1", "2"] }, "2 files for a, b, c"],
  [{ cli: ["func@1.22.2"], funcUtil: ["u"] }, "no subject to go with"],
  [{ operator: ["a"], operatorInstalled: true }, "no other operator"],
  [{ cli: [..."abcdefghijk"], operator: [..."abcdefghij"] }, "the limit is 100"],
])("%j is refused", (axes, cause) => {
  expect(() => pairingsOf(axes, false)).toThrow(cause);
});

test("whatever the subjects are called, each pairing has a plain directory of its own", () => {
  const name = fc.oneof(
    fc.string({ unit: "binary", maxLength: 300 }),
    fc.constantFrom("..", "../func", "a/func", "func", "Func", "a_b", "a", "b"),
  );
  const axis = fc.uniqueArray(name, { minLength: 1, maxLength: 4 });
  const distinct = fc.property(axis, axis, (cli, operator) => {
    const dirs = pairingsOf({ cli, operator }, false).map(({ reportDir }) => reportDir);
    for (const dir of dirs) expect(dir).toMatch(/^cells\/[a-z0-9][a-z0-9@._-]{2,96}$/);
    expect(new Set(dirs).size).toBe(cli.length * operator.length);
  });
  fc.assert(distinct, { seed: 1 });
});
