import { Failure } from "../../contract/failure.ts";
import type { Attempt, InvariantInfo } from "../../verdict/results.ts";
import { type Evidence, type Invariant, Unread } from "./invariant.ts";
import { noCredentialLeaks } from "./leaks.ts";
import { restInvariants } from "./rest.ts";
import { rightsInvariants } from "./rights.ts";
import { statusInvariants } from "./status.ts";

/** Those that wait come first, so that the others also see what happens meanwhile. */
export const invariants: Invariant[] = [...restInvariants, ...statusInvariants, noCredentialLeaks, ...rightsInvariants];

export const invariantInfos: InvariantInfo[] = invariants.map(({ applies: _applies, check: _check, ...info }) => info);

export async function checkInvariants(evidence: Evidence): Promise<Attempt["invariants"]> {
  const { session, definition } = evidence;
  const unknown = Object.keys(definition.waives).find((id) => !invariants.some((invariant) => invariant.id === id));
  if (unknown) throw new Error(`the scenario waives "${unknown}", which is no invariant`);

  await session.daemon.call("relax", session.namespace);
  const results: Attempt["invariants"] = [];
  for (const invariant of invariants) {
    if (invariant.id in definition.waives || !invariant.applies(evidence)) continue;
    try {
      await invariant.check(evidence);
      results.push({ id: invariant.id, violations: [] });
    } catch (error) {
      if (error instanceof Unread) results.push({ id: invariant.id, violations: [], unread: error.message });
      else if (error instanceof Failure)
        results.push({
          id: invariant.id,
          violation: error.message,
          cause: error.cause,
          violations: [
            {
              place: error.cause ?? "",
              failure: { ...error.details, owner: "pair", kind: "miss", reason: error.message },
            },
          ],
        });
      else throw error;
    }
    session.signal.throwIfAborted();
  }
  return results;
}
