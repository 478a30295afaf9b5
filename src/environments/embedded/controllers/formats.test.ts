import fc from "fast-check";
import { expect, test } from "vitest";
import { childName } from "./formats.ts";

test("a long name is shortened as real Tekton shortened it", () => {
  expect(childName("a-long-function-name-pack-git-pipeline-run-0123456789-abcdef", "-build")).toBe(
    "a-long-function-name-pack556044ab6eb62098307dda5a4f8344ce-build",
  );
});

test("a child's name is always a valid label", () => {
  const label = fc.stringMatching(/^[a-z][a-z0-9-]{0,61}[a-z0-9]$/, { size: "max" });
  const valid = fc.property(label, label, (parent, task) =>
    /^[a-z0-9-]{0,62}[a-z0-9]$/.test(childName(parent, `-${task}`)),
  );
  fc.assert(valid, { seed: 1 });
});
