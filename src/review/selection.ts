// Which scenarios a review runs.

import { selectByDiff } from "../coverage/select.ts";
import type { Env } from "../process/group.ts";
import type { Review } from "../report/review/review.ts";
import type { Listed } from "../run/catalogue.ts";
import { findScope, type ScopeOptions } from "../run/scope.ts";
import { UsageError } from "../util/errors.ts";
import { plural } from "../util/text.ts";
import type { StoredBase } from "./stored-base.ts";

export interface Selected extends Pick<Review, "untested" | "notes"> {
  scenarios: Listed[];
  /** The stored base has a result for each of them. */
  reusesBase: boolean;
}

interface Options extends ScopeOptions {
  baseReport?: string | undefined;
  diff?: string | undefined;
}

export async function selectScenarios(options: Options, stored: StoredBase, env: Env): Promise<Selected> {
  const { baseReport, diff, suite, scenario = [] } = options;
  const notes: string[] = [];
  // What judges only the environment cannot change with a subject.
  let scenarios = (await findScope(options, env)).selected.filter(({ judges }) => !judges.includes("environment"));
  if (scenarios.length === 0) throw new UsageError("the selection holds no scenario that judges a subject");

  const held = new Set(stored.report?.scenarios.map(({ id }) => id));
  const missing = scenarios.filter(({ id }) => !held.has(id));
  const isNamed = suite !== undefined || scenario.length > 0;
  const reusesBase = held.size > 0 && (missing.length === 0 || (!isNamed && missing.length < scenarios.length));
  if (reusesBase && missing.length > 0) {
    scenarios = scenarios.filter(({ id }) => held.has(id));
    notes.push(`The base holds ${plural(scenarios.length, "scenario")}, so the other ${missing.length} are left out.`);
  } else if (!reusesBase && baseReport !== undefined) {
    const why = stored.whyUnfit ?? `it lacks the scenario ${missing[0]?.id}`;
    if (!stored.choice)
      throw new UsageError(
        `${baseReport} cannot be the base, since ${why}. It cannot run again, since ${stored.whyGone}`,
      );
    notes.push(`The base ran again${diff === undefined ? "" : ", and the diff selected nothing"}, since ${why}.`);
  }

  let untested: Selected["untested"] = [];
  if (reusesBase && baseReport !== undefined && diff !== undefined) {
    const all = scenarios;
    const reached = await selectByDiff(baseReport, diff, all);
    scenarios = reached.scenarios.flatMap((id) => all.filter((each) => each.id === id));
    untested = reached.untested;
    const some = `The diff reaches ${scenarios.length} of ${plural(all.length, "scenario")}.`;
    notes.push(reached.everything ? `The diff selects every scenario: ${reached.everything}.` : some);
  }
  return { scenarios, reusesBase, untested, notes };
}
