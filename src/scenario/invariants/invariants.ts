import { uniqBy } from "es-toolkit";
import type { InvariantInfo, InvariantOutcome } from "../../verdict/results.ts";
import { recordFiles, recordImages } from "../engine/leavings.ts";
import { noCrash } from "./crashes.ts";
import type { Evidence, Invariant } from "./invariant.ts";
import { noCredentialLeaks, noCredentialLeftOnDisk } from "./leaks.ts";
import { restInvariants } from "./rest.ts";
import { rightsInvariants } from "./rights.ts";
import { statusInvariants } from "./status.ts";

/** These read the finished record. */
const reading: Invariant[] = [...statusInvariants, noCredentialLeaks, noCrash, ...rightsInvariants];

export const invariants: Invariant[] = [...restInvariants, noCredentialLeftOnDisk, ...reading];

export const invariantInfos: InvariantInfo[] = invariants.map(({ applies: _applies, check: _check, ...info }) => info);

/** Finishes the record, and checks every invariant that applies. */
export async function checkInvariants(evidence: Evidence): Promise<InvariantOutcome[]> {
  const { session, definition, fixtures } = evidence;
  const unknown = Object.keys(definition.waives).find((id) => !invariants.some((invariant) => invariant.id === id));
  if (unknown) throw new Error(`the scenario waives "${unknown}", which is no invariant`);

  const outcomes: InvariantOutcome[] = [];
  const checkAll = async (some: Invariant[]): Promise<void> => {
    for (const invariant of some) {
      if (invariant.id in definition.waives || !invariant.applies(evidence)) continue;
      const found = await invariant.check(evidence);
      const violations = found && uniqBy(found, ({ place, failure }) => `${place}\n${failure.cause}`);
      if (violations) outcomes.push({ id: invariant.id, violations });
    }
  };
  // A subject that falls, or runs out of time, can no longer be watched. What it did until then still counts.
  const watchAll = async (some: Invariant[]): Promise<void> => {
    if (session.signal.aborted) return;
    await checkAll(some).catch((error) => {
      if (!session.signal.aborted) throw error;
    });
  };
  if (!session.signal.aborted) await session.daemon.call("relax", session.namespace);
  await watchAll(restInvariants);
  await recordFiles(session);
  await watchAll([noCredentialLeftOnDisk]);
  const unread = await recordImages(session, fixtures.registry.projects);
  await session.flush();
  await checkAll(reading);
  return outcomes.map((outcome) => (outcome.id === noCredentialLeaks.id ? { ...outcome, unread } : outcome));
}
