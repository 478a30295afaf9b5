import { inspect, stripVTControlCharacters } from "node:util";
import { Failure, type FailureData, type Owner } from "../../contract/failure.ts";
import type { Role } from "../../contract/requirement.ts";
import { firstError, messageOf } from "../../util/errors.ts";

/** Whose fault it is that a scenario threw this, and why. */
export function failureOf(thrown: unknown, judges: Role[]): FailureData {
  const error = firstError(thrown);
  if (error instanceof Failure) {
    const { owner = ownerAmong(judges), kind = "miss" } = error.details;
    return { ...error.details, owner, kind, reason: error.message };
  }
  // Matchers that extend chai's, such as `toBeOneOf`, throw an error of another class.
  if (error instanceof Error && (error.name === "AssertionError" || ("actual" in error && "expected" in error))) {
    return { owner: ownerAmong(judges), kind: "miss", ...assertionOf(error) };
  }
  const isBug = error instanceof TypeError || error instanceof ReferenceError;
  return { owner: "harness", kind: "error", reason: isBug ? `${error.stack}` : messageOf(error) };
}

export function ownerAmong(judges: readonly Role[]): Owner {
  if (judges.includes("environment")) return "stand-in";
  const [only] = judges;
  return only && only !== "environment" && judges.length === 1 ? only : "pair";
}

function assertionOf(error: Error): Omit<FailureData, "owner" | "kind"> {
  const reason = stripVTControlCharacters(error.message).replace(" // Object.is equality", "");
  // Vitest keeps the label of an `expect` nowhere but in front of its own message.
  const [, step, said = reason] = /^(?!expect)([^\n]*?): ((?:expect|promise).*)/s.exec(reason) ?? [];
  const { expected, actual } = error as { expected?: unknown; actual?: unknown };
  // Some matchers keep no values, and end their message with the one that they got.
  if (expected === undefined && actual === undefined) return { reason, step, cause: said.split("Received:\n").at(-1) };
  const brief = (value: unknown): string => inspect(value, { depth: 6, breakLength: Infinity, sorted: true });
  // How a matcher such as `expect.any` prints is up to vitest, and may change.
  const isMatcher = brief(expected).includes("asymmetricMatcher");
  const cause = isMatcher ? brief(actual) : `${brief(actual)} != ${brief(expected)}`;
  return { reason, step, cause, wanted: show(expected), seen: show(actual) };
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
