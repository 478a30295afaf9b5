import type { Role } from "./requirement.ts";

/** Whose requirement something is, where a CLI is paired with an operator. */
export type Side = "cli" | "operator" | "pair" | "environment";

export function sideOf(judges: readonly Role[] = []): Side {
  const [only] = judges;
  // The operator's CLI is the pairing's CLI, but only ever at work for that operator.
  return only && only !== "operatorCli" && judges.length === 1 ? only : "pair";
}
