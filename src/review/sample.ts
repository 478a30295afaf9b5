// One run of one scenario on one side.

import { uniq } from "es-toolkit";
import { judge } from "../verdict/judge.ts";
import type { RunRecord } from "../verdict/results.ts";
import type { Gate, Report, Results } from "../verdict/schema.ts";

export interface Sample {
  id: string;
  /** Of a run that held nothing else. */
  results: Results;
  /** As JSON lines. Empty if the scenario was skipped, or never began. */
  record: string;
}

/** Of each scenario's first attempt. With `ids`, only of those. */
export async function samplesIn({ records, ...results }: Report, ids?: string[]): Promise<Sample[]> {
  const wanted = results.scenarios.filter(({ id, attempts }) => attempts.length > 0 && (ids?.includes(id) ?? true));
  const texts = new Map(wanted.map(({ id }) => [id, ""]));
  for await (const { scenario, attempt, text } of records) {
    if (attempt === 0 && texts.has(scenario)) texts.set(scenario, text);
  }
  return wanted.map((scenario) => {
    const { id } = scenario;
    const attempts = scenario.attempts.slice(0, 1);
    const invariants = results.invariants.map((invariant) => ({
      ...invariant,
      checkedIn: invariant.checkedIn.filter((other) => other === id),
      violations: invariant.violations.filter((violation) => violation.scenario === id),
      unread: undefined,
    }));
    const scenarios = [{ ...scenario, attempts, checks: attempts.flatMap(({ checks }) => checks) }];
    return { id, results: { ...results, scenarios, invariants }, record: texts.get(id) ?? "" };
  });
}

/** A report keeps one record for each outcome, and here every attempt counts. */
export async function samplesOfEach(record: RunRecord, gate: Gate): Promise<Sample[]> {
  const reports = record.attempts.map((attempt) => judge({ ...record, selected: [], attempts: [attempt] }, gate));
  return (await Promise.all(reports.map((report) => samplesIn(report)))).flat();
}

/** The subjects' versions. func has two, its own and Knative's. One that is a mere word or number would match too much. */
export function versionsOf({ results: { subjects } }: Sample): string[] {
  const all = [subjects.cli, subjects.operator, subjects.operatorCli];
  return uniq(all.flatMap(({ version }) => version.match(/\d+\.\d+\.\d[\w.+-]*/g) ?? []));
}
