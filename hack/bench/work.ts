// A run that leaves out its work is quick, so no time counts before its report has been looked at.
import { someOf } from "../../src/report/faults.ts";
import { skipsOf } from "../../src/report/wording.ts";
import type { Results } from "../../src/verdict/schema.ts";

/** Each of these scenarios has to pass. Upstream may break an invariant beside it, and the reference may not. */
export function requirePassed(results: Results, ids: string[]): void {
  for (const id of ids) {
    const { status = "absent", reason } = results.scenarios.find((scenario) => scenario.id === id) ?? {};
    if (status !== "passed") throw new Error(`${id} did not pass (${status})${reason ? `: ${reason}` : ""}`);
  }
  if (!results.named?.length) requireVerdict(results);
}

export function requireVerdict({ verdict, scenarios, invariants }: Results): void {
  if (verdict === "passed") return;
  const failed = [...scenarios, ...invariants].filter(({ status }) => status === "failed").map(({ id }) => id);
  throw new Error(`the run did not pass: ${someOf(failed) || verdict}`);
}

/** Scenarios may fail, but only after the subject had its chance in them. */
export function requireJudged({ scenarios, counts, missingFeatures = [] }: Results): void {
  const down = scenarios.find(({ checks }) => checks.some(({ kind }) => kind === "down" || kind === "not-started"));
  if (down) throw new Error(`the subject was down in ${down.id}: ${down.reason}`);
  const [missing] = missingFeatures;
  if (missing) throw new Error(`the subject lacks ${missing.feature}: ${missing.reason}`);
  if (counts.passed === 0) throw new Error("no scenario passed");
}

export function describeSkips(results: Results): string[] {
  return skipsOf(results).map(([reason, ids]) => `${String(ids.length).padStart(5)} skipped  ${reason}`);
}

/** Targets are for certain versions, which are the caller's to supply. */
export function describeSubjects({ subjects: { operator, operatorCli } }: Results): string {
  return `${operator.name} ${operator.version} driving ${operatorCli.name} ${operatorCli.version}`;
}
