import { namedRoles, type SubjectChoice } from "../subjects/subjects.ts";
import { UsageError } from "../util/errors.ts";
import { itemsOf, matches } from "../util/patterns.ts";
import type { ScenarioInfo } from "../verdict/results.ts";
import { answersTo, type Selection } from "./catalogue.ts";

/**
 * A gate has no use for what judges only the reference or the environment. A scenario that is named, also by a pattern,
 * stays, and so does one of the environment whose suite is named.
 */
export function focusOnSubject<T extends ScenarioInfo>(selected: T[], options: Selection & SubjectChoice): T[] {
  const { profile, scenario = [], suite = [], mutant } = options;
  const roles = namedRoles(options);
  if (profile !== "contract" || roles.length === 0 || mutant !== undefined) return selected;
  const focused = selected.filter(
    (info) =>
      itemsOf(scenario).some((item) => answersTo(info, item) || matches(item, info.id)) ||
      (info.judges.includes("environment") && suite.includes(info.suite)) ||
      info.judges.length === 0 ||
      roles.some((role) => info.judges.includes(role)),
  );
  if (focused.length > 0) return focused;
  throw new UsageError("the subject that you named is not tested: no selected scenario of the contract judges it");
}
