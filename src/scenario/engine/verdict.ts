import { inspect, stripVTControlCharacters } from "node:util";
import { Failure } from "../../contract/failure.ts";
import { firstError, messageOf } from "../../util/errors.ts";
import type { Attempt } from "../../verdict/results.ts";
import type { Definition } from "./definition.ts";

export type Verdict = Pick<Attempt, "status" | "reason" | "wanted" | "seen" | "cause">;

/** Who is to blame for what a scenario threw. */
export function verdictOf(thrown: unknown, { judges }: Pick<Definition, "judges">): Verdict {
  const error = firstError(thrown);
  const status = judges.includes("environment") ? "error" : "failed";
  if (error instanceof Failure)
    return { status, reason: error.message, wanted: error.wanted, seen: error.seen, cause: error.cause };
  // Matchers that extend chai's, such as `toBeOneOf`, throw an error of another class.
  if (error instanceof Error && (error.name === "AssertionError" || ("actual" in error && "expected" in error))) {
    const { expected, actual } = error as { expected?: unknown; actual?: unknown };
    const brief = (value: unknown): string => inspect(value, { depth: 6, breakLength: Infinity, sorted: true });
    // How a matcher such as `expect.any` prints is up to vitest, and may change.
    const cause = brief(expected).includes("asymmetricMatcher")
      ? brief(actual)
      : `${brief(actual)} != ${brief(expected)}`;
    const comparison =
      expected === undefined && actual === undefined ? {} : { wanted: show(expected), seen: show(actual), cause };
    return { status, reason: stripVTControlCharacters(error.message), ...comparison };
  }
  const isBug = error instanceof TypeError || error instanceof ReferenceError;
  return { status: "error", reason: isBug ? `${error.stack}` : messageOf(error) };
}

function show(value: unknown): string {
  return typeof value === "string" ? value : inspect(withMatchersNamed(value), { depth: 6 });
}

/** A matcher such as `expect.stringMatching` would print its inner fields. */
function withMatchersNamed(value: unknown, depth = 7): unknown {
  if (typeof value !== "object" || value === null || depth === 0) return value;
  const inner = (part: unknown): unknown => withMatchersNamed(part, depth - 1);
  if ("asymmetricMatch" in value && "sample" in value) {
    return { [inspect.custom]: () => `${value}(${inspect(inner(value.sample), { depth })})` };
  }
  if (Array.isArray(value)) return value.map(inner);
  if (Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, inner(part)]));
}
