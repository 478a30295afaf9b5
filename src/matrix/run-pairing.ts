import { filesOf, type Listed } from "../run/catalogue.ts";
import type { Execution, Plan } from "../run/run.ts";
import { executeSuites } from "../run/vitest.ts";
import type { SubjectInfo } from "../subjects/subjects.ts";
import { namedRoles } from "../subjects/subjects.ts";
import { plural } from "../util/text.ts";
import { isKnownFailure } from "../verdict/judge.ts";
import { infoOf } from "../verdict/results.ts";
import type { Baseline } from "../verdict/schema.ts";
import type { Pairing } from "./pairings.ts";
import { type Loan, type Setting, type SharedResults, sideOf } from "./sharing.ts";

type PairingPlan = Omit<Plan, "conclude" | "selected"> & { selected: Listed[] };

/** Runs what no earlier pairing has answered, and resolves with that and the shared results as one run. */
export async function runPairing(
  pairing: Pairing,
  plan: PairingPlan,
  shared: SharedResults,
  baseline: Baseline | undefined,
): Promise<Execution> {
  let setting: Setting | undefined;
  let loan: Loan = { attempts: [], credentials: [] };
  const own = await executeSuites(filesOf(plan.selected), {
    ...plan,
    narrow: (subjects, environment) => {
      setting = { pairing, subjects, environment };
      loan = shared.lend(setting);
      const lent = new Set(loan.attempts.map(({ id }) => id));
      if (lent.size > 0) plan.display.line(`${plural(lent.size, "result")} shared with earlier pairings`);
      return plan.selected.map(({ id }) => id).filter((id) => !lent.has(id));
    },
    isKnown: ({ attempt, credentials }) => isKnownFailure(attempt, credentials, baseline),
  });
  if (setting) shared.keep(setting, own);
  return {
    ...own,
    attempts: [...own.attempts, ...loan.attempts],
    credentials: [...own.credentials, ...loan.credentials],
    // The operator may have used a right in a scenario that did not run here.
    unusedRights: loan.attempts.some(({ judges }) => sideOf(judges) === "operator") ? undefined : own.unusedRights,
  };
}

/** A pairing that was never begun still gets a report, which says why. */
export function notRun(
  { cli, operator, choice }: Pairing,
  { environment, selected }: Pick<PairingPlan, "environment" | "selected">,
  error: string,
): Execution {
  const unknown = (name: string): SubjectInfo => ({ name, version: "unknown" });
  return {
    startedAt: Date.now(),
    durationMs: 0,
    environment: { ...environment, versions: {}, standIns: [] },
    subjects: { cli: unknown(cli), operator: unknown(operator), operatorCli: unknown(cli) },
    named: namedRoles(choice),
    selected: selected.map(infoOf),
    attempts: [],
    invariants: [],
    credentials: [],
    error,
  };
}
