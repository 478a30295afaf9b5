import { firstError } from "../../util/errors.ts";
import type { Refusal } from "../services.ts";

/** What a stand-in lacks. */
export type Limit = Pick<Refusal, "standIn" | "what">;

/** The real program could do this, and the stand-in cannot. Nobody should take that for a subject's fault. */
export class Unsupported extends Error {
  readonly limit: Limit;

  constructor(standIn: string, what: string) {
    super(`the embedded environment's stand-in for ${standIn} does not support ${what}; use --env kind`);
    this.limit = { standIn, what };
  }
}

/** The limit that an error or one of its causes names. */
export function limitIn(error: unknown): Limit | undefined {
  const first = firstError(error);
  if (first instanceof Unsupported) return first.limit;
  return first instanceof Error ? limitIn(first.cause) : undefined;
}
