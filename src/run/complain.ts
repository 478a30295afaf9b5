import { firstError, messageOf } from "../util/errors.ts";
import { defused } from "../util/text.ts";

/** Prints the error that ends a command, and gives its exit code. */
export function complain(thrown: unknown): 2 | 3 {
  console.error(`func-conformance: ${defused(messageOf(thrown))}`);
  const error = firstError(thrown);
  // By its name, since vitest's setup may have a copy of the class.
  return error instanceof Error && error.name === "UsageError" ? 2 : 3;
}
