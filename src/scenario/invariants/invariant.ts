import type { FailureDetails, Owner } from "../../contract/failure.ts";
import type { InvariantInfo, Violation } from "../../verdict/results.ts";
import type { Fixtures } from "../api/fixtures.ts";
import type { Definition } from "../engine/definition.ts";
import type { Session } from "../engine/session.ts";

/** A scenario whose body has ended, and whose objects are still there. */
export interface Evidence {
  session: Session;
  fixtures: Fixtures;
  definition: Definition;
  /** Whether the body ran to its end. */
  completed: boolean;
}

/** A rule that holds in every scenario. */
export interface Invariant extends InvariantInfo {
  /** Whether the scenario gave anything to check. A rule that was not checked is not reported as kept. */
  applies(evidence: Evidence): boolean;
  /** Every violation. The same place and cause may be there several times. Undefined if it turns out not to apply. */
  check(evidence: Evidence): Violation[] | Promise<Violation[] | undefined>;
}

export function violation(place: string, owner: Owner, reason: string, details: FailureDetails): Violation {
  return { place, failure: { ...details, owner, kind: "miss", reason } };
}
