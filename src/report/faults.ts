// How a failed check, an error and a violation read, in every format.

import { groupBy, uniq } from "es-toolkit";
import type { Owner } from "../contract/failure.ts";
import { type Harm, harms } from "../contract/requirement.ts";
import { firstLine, indent } from "../util/text.ts";
import { hasFailed, isScenario } from "../verdict/failures.ts";
import type { CheckResult, FailureResult, InvariantResult, Item, ScenarioResult } from "../verdict/schema.ts";

export interface Fault extends Partial<FailureResult> {
  /** The check's name, or the violation's place. */
  name: string;
  status: CheckResult["status"];
  harm?: Harm | undefined;
  location?: string | undefined;
  /** For a violation: the scenarios that show it. */
  seenIn?: string[];
}

export const OWNERS: Record<Owner, string> = {
  cli: "the CLI",
  operator: "the operator",
  operatorCli: "the operator's CLI",
  pair: "the pair",
  "stand-in": "the platform or its stand-in",
  machine: "the machine",
  harness: "the harness",
};

const STATUS_ORDER = ["failed", "error", "known-failure"];

export function rankOfHarm(harm: Harm = "wrong-result"): number {
  return harms.indexOf(harm);
}

/** New failures, then errors, then known failures, each with the worst first. */
export function faultsOf(item: Item): Fault[] {
  return worstFirst(isScenario(item) ? faultsOfScenario(item) : violationsOf(item));
}

export function faultsAmong(checks: CheckResult[]): Fault[] {
  return worstFirst(checks.filter((check) => hasFailed(check) || check.status === "error"));
}

function worstFirst(faults: Fault[]): Fault[] {
  const rank = ({ status }: Fault): number => STATUS_ORDER.indexOf(status);
  return faults.toSorted((a, b) => rank(a) - rank(b) || rankOfHarm(a.harm) - rankOfHarm(b.harm));
}

function faultsOfScenario({ checks, attempts }: ScenarioResult): Fault[] {
  // A check that failed in one attempt may have had an error in another.
  const errors = checks
    .filter(({ status }) => status === "failed")
    .flatMap(
      ({ name }) => attempts.flatMap((a) => a.checks).find((c) => c.name === name && c.status === "error") ?? [],
    );
  return faultsAmong([...checks, ...errors]);
}

export function violationsOf({ violations, harm }: Pick<InvariantResult, "violations" | "harm">): Fault[] {
  const causes = groupBy(violations, ({ place, signature, known }) => JSON.stringify([place, signature, known]));
  return Object.values(causes).flatMap((same): Fault[] => {
    const [first] = same;
    const seenIn = uniq(same.map(({ scenario }) => scenario));
    return first
      ? [{ ...first, name: first.place, status: first.known ? "known-failure" : "failed", harm, seenIn }]
      : [];
  });
}

/** Such as `Check "main" (harm: outage; owner: the operator)`. */
export function headingOf(fault: Fault): string {
  return `${fault.seenIn ? `In ${fault.name}` : `Check "${fault.name}"`} (${tagsOf(fault)})`;
}

export function tagsOf({ status, harm, owner }: Fault): string {
  return [
    status === "error" ? "could not be made" : harm && `harm: ${harm}`,
    owner && `owner: ${OWNERS[owner]}`,
    status === "known-failure" && "known",
  ]
    .filter(Boolean)
    .join("; ");
}

/** The reason, with the failed build's error unless it quotes that. */
export function reasonOf({ reason = "", buildError }: Fault): string {
  const text = reason.trim() || "No reason was given.";
  return buildError && !holds(text, buildError) ? `${text}\n\nThe build failed with:\n${indent(buildError)}` : text;
}

/** The whole cause. Its first line states it. */
export function textOf(fault: Fault): string {
  const reason = reasonOf(fault);
  const sides = Object.entries({ "Wanted  ": fault.wanted, "Seen    ": fault.seen }).flatMap(([label, text]) =>
    text && !holds(reason, text) ? label + text.replaceAll("\n", "\n        ") : [],
  );
  return [reason, ...sides, ...(fault.seenIn ? [`Seen in ${someOf(fault.seenIn)}.`] : [])].join("\n");
}

/** However it is indented there. */
export function holds(text: string, quote: string): boolean {
  return text.replace(/\s+/g, " ").includes(quote.replace(/\s+/g, " ").trim());
}

/** The checks that were blocked or skipped, a line for each reason. */
export function unmadeChecksOf({ checks, status }: ScenarioResult): string[] {
  const unmade = checks.filter((check) => check.status === "blocked" || check.status === "skipped");
  if (status === "skipped") return [];
  const label = { blocked: "Blocked", skipped: "Skipped" } as Record<string, string>;
  const groups = groupBy(
    unmade,
    ({ status, reason }) => `${label[status]} (${firstLine(reason ?? "no reason given")})`,
  );
  return Object.entries(groups).map(
    ([why, same]) =>
      `${why}: ${someOf(
        same.map(({ name }) => `"${name}"`),
        12,
      )}`,
  );
}

export function someOf(ids: string[], most = 5): string {
  return ids.slice(0, most).join(", ") + (ids.length > most ? ` and ${ids.length - most} more` : "");
}
