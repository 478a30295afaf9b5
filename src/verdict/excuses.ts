// Which entry of a baseline excuses which failure.

import { didNotStart, isSubjectDown } from "../contract/failure.ts";
import type { BaselineEntry } from "./schema.ts";
import { CAUSE, ELIDED, saysNothing } from "./signature.ts";

/** A failed attempt, or a violation of an invariant. */
export interface Signed {
  reason?: string;
  seen?: string;
  signature?: string;
  wording?: string;
}

export interface Excuse {
  entry: BaselineEntry;
  /** The entry is of version 1, and nothing in it can be compared with the failure. */
  byId: boolean;
}

/** Pairs the failures of one scenario or invariant with its entries. A failure that is left out is new. */
export function excusesFor<T extends Signed>(failures: T[], entries: BaselineEntry[]): Map<T, Excuse> {
  const excusable = failures.filter((failure) => !didNotStart(failure));
  const old = entries.filter((entry) => entry.signatureVersion !== 2 && !didNotStart({ reason: entry.signature }));
  // The wording of an entry that fits one failure is not gone, so it cannot excuse another by id.
  const spare = old.filter((entry) => !excusable.some((failure) => fits(entry, failure)));

  const excuses = new Map<T, Excuse>();
  for (const failure of excusable) {
    const entry =
      entries.find(({ signature }) => signature === failure.signature) ??
      old.find((each) => fits(each, failure)) ??
      spare.find((each) => compare(each.signature, failure) === "same");
    const byId = spare.find((each) => compare(each.signature, failure) === "unknown");
    if (entry) excuses.set(failure, { entry, byId: false });
    else if (byId) excuses.set(failure, { entry: byId, byId: true });
  }
  return excuses;
}

/** In version 1, an entry that names no cause stands for any. */
function fits({ signature: listed }: BaselineEntry, { signature, wording = signature }: Signed): boolean {
  return listed === signature || listed === wording || (wording?.startsWith(listed + CAUSE) ?? false);
}

/** Where a signature of version 1 quotes a CLI. */
const QUOTES = [
  / \| Cause: ((?:panic|fatal error|\w+Error)\b.*)/,
  /^func \S+ (?:exited with \d+|did not print JSON): (.+)/,
];

/** Sentences of version 1, as what was looked at and what was found. Two that share the first can be compared. */
const SENTENCES = [
  // What a condition's message quotes in turn is another program's output, which may be ours.
  /; it shows (?<about>\w+)=(?<found>\w+, [^"|]*)/,
  /^(?<about>.*?)expected (?<found>.+?) to (?<wanted>(?:be|deeply equal|equal|match object) .+)/,
  /^(?<about>The CLI wrote the registry Secret) as (?<found>.+?), but/,
  /^(?<about>A credential appears) in (?<found>.+)/,
  /^(?<about>func exited with) (?<found>\d+) (?<wanted>for .+)/,
];

/** Whether a signature of version 1 that does not fit a failure's wording still shows its cause, or another. */
function compare(
  listed: string,
  { reason = "", seen = "", signature = "", wording }: Signed,
): "same" | "other" | "unknown" {
  // The failure is from a report of that version too, so the wording has not changed between them.
  if (wording === undefined) return "other";
  const quote = QUOTES.map((pattern) => pattern.exec(listed)?.[1]).find(Boolean);
  if (quote && !saysNothing(quote.replaceAll("<port>", "0"))) {
    return holds([signature, wording, reason, seen].join(" "), quote) ? "same" : "other";
  }
  for (const sentence of SENTENCES) {
    const [before, now] = [listed, wording].map((text) => sentence.exec(text)?.groups);
    if (!before?.found || !now?.found || before.about !== now.about || before.wanted !== now.wanted) continue;
    if (ELIDED.test(before.found + now.found)) continue;
    // Either may have been cut short, or gained an explanation.
    const [one, other] = [before.found, now.found].map((found) => `${found.replace(/[.\s]+$/, "")} `);
    return one?.startsWith(other ?? "") || other?.startsWith(one ?? "") ? "same" : "other";
  }
  // No rewording turns a requirement that was not met into an operator that is gone.
  return isSubjectDown(reason) ? "other" : "unknown";
}

/** Whether a text holds a masked quotation: all that lies between its placeholders, in order. */
function holds(text: string, quote: string): boolean {
  const plain = text.replace(/\s+/g, " ");
  let position = 0;
  return quote
    .replace(/^error: /i, "")
    .split(/<[a-z]+>|…/)
    .every((piece) => {
      position = plain.indexOf(piece.trim(), position);
      return position >= 0;
    });
}

/**
 * What has been asked more fairly since signatures of version 1 were written. If one of these now passes, that may be
 * our doing and not the subject's, so it must not turn a gate red.
 */
const LOOSENED = new Set(
  `cli-describe cli-invalid-func-yaml cli-list-and-delete cli-list-empty build-labels-are-true deploy-missing-reference
  deploy-older-func-yaml deploy-scale-options deploy-volumes push-credential-helper remote-after-local-settings
  remote-failure-is-explained remote-flags-reach-service remote-git remote-git-one-revision secret-upgrade-spares-others
  sync-authfile-credentials git-builds-inspected-commit git-ssh-host-key middleware-checked-after-rebuild
  middleware-failing-build-bounded middleware-keeps-saved-settings middleware-long-build-error
  middleware-status-after-rebuild middleware-unreadable-image operator-restart-changes-nothing registry-secret-rotated
  source-ref-change-redeploys status-follows-generation status-records-deploy-once resilience-registry-outage
  resilience-watch-expired-event resilience-watch-expired-status resilience-watch-refused no-forbidden-request`.split(
    /\s+/,
  ),
);

export function isOutdated({ id, signatureVersion }: BaselineEntry): boolean {
  return signatureVersion !== 2 && LOOSENED.has(id);
}
