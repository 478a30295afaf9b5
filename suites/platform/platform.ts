import { suite } from "func-conformance";

/** These scenarios test no subject. They hold the environment, real or stood in for, to what the others rely on. */
export function platformSuite(source: string): ReturnType<typeof suite> {
  return suite("platform", {
    judges: "environment",
    operator: "none",
    harm: "wrong-result",
    basis: "documented",
    source,
  });
}
