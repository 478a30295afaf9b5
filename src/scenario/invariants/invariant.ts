import type { InvariantInfo } from "../../verdict/results.ts";
import type { Fixtures } from "../api/fixtures.ts";
import type { Definition } from "../engine/definition.ts";
import type { Session } from "../engine/session.ts";

/** A scenario whose body has ended, and whose objects are still there. */
export interface Evidence {
  session: Session;
  fixtures: Fixtures;
  definition: Definition;
  passed: boolean;
}

/** A rule that holds in every scenario. */
export interface Invariant extends Required<InvariantInfo> {
  /** Whether the scenario gave anything to check. A rule that was not checked is not reported as kept. */
  applies(evidence: Evidence): boolean;
  /** Throws a `Failure` for a violation, and `Unread` if its evidence cannot be had. */
  check(evidence: Evidence): void | Promise<void>;
}

/** Evidence that cannot be read shows nothing, so the rule has neither been kept nor broken. */
export class Unread extends Error {}
