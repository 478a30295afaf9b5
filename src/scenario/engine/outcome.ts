// Puts a scenario's findings into the form that the verdict takes.

import { mapValues } from "es-toolkit";
import type { FailureData } from "../../contract/failure.ts";
import { MAIN_CHECK } from "../../contract/requirement.ts";
import type { Sealed } from "../../record/seal.ts";
import { type Attempt, type CheckOutcome, infoOf, type ScenarioInfo } from "../../verdict/results.ts";
import type { Definition } from "./definition.ts";
import { knownChecks } from "./known-checks.ts";

export type Findings = Pick<Attempt, "checks" | "invariants" | "tookPart" | "involved" | "state" | "steps">;

type Times = Pick<Attempt, "startedAt" | "durationMs">;

export function attemptOf(
  info: ScenarioInfo,
  findings: Findings & Times,
  { record, clean, portable }: Sealed,
): Attempt {
  const cleaned = (failure: FailureData): FailureData => {
    const { owner, kind, ...texts } = failure;
    return { ...mapValues(texts, (text) => text && clean(text)), owner, kind, reason: clean(failure.reason) };
  };
  const made = findings.checks.map((check) => ({ ...check, failure: check.failure && cleaned(check.failure) }));
  const hasEndedEarly = made.some(({ name, failure }) => name === MAIN_CHECK && failure);
  const checks = [...made, ...(hasEndedEarly ? unreached(info, made, "blocked", "the scenario ended before it") : [])];
  const [failed, error] = ["failed", "error"].map((is) => checks.find(({ status }) => status === is));
  const decisive = failed ?? error ?? checks.find(({ name }) => name === MAIN_CHECK);
  return {
    ...infoOf(info),
    ...findings,
    status: failed ? "failed" : error ? "error" : decisive?.status === "skipped" ? "skipped" : "passed",
    reason: decisive?.failure?.reason ?? decisive?.reason,
    checks,
    invariants: findings.invariants.map(({ id, unread, violations }) => ({
      id,
      unread: unread && clean(unread),
      violations: violations.map(({ place, failure }) => ({ place: clean(place), failure: cleaned(failure) })),
    })),
    state: findings.state?.map(({ title, text }) => ({ title: portable(title), text: portable(text) })),
    steps: findings.steps?.map(portable),
    record,
  };
}

export function skipped(info: ScenarioInfo, reason: string): Attempt {
  const main: CheckOutcome = { name: MAIN_CHECK, harm: info.harm, status: "skipped", reason };
  return withoutRecord(info, [...unreached(info, [], "skipped", reason), main]);
}

/** For a scenario that never began, because a subject did not start. */
export function notStarted(info: ScenarioInfo, failure: FailureData): Attempt {
  return withoutRecord(info, [{ name: MAIN_CHECK, harm: info.harm, status: "failed", failure }]);
}

function withoutRecord(info: ScenarioInfo, checks: CheckOutcome[]): Attempt {
  const findings = { checks, invariants: [], startedAt: Date.now(), durationMs: 0 };
  return attemptOf(info, findings, { record: "", clean: String, portable: String });
}

function unreached(
  { id, repeats = id }: ScenarioInfo & Pick<Definition, "repeats">,
  made: CheckOutcome[],
  status: "blocked" | "skipped",
  reason: string,
): CheckOutcome[] {
  return Object.entries(knownChecks(repeats))
    .filter(([name]) => !made.some((check) => check.name === name))
    .map(([name, harm]) => ({ name, harm, status, reason }));
}
