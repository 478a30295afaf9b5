import { namedRoles, type SubjectChoice } from "../subjects/subjects.ts";
import { UsageError } from "../util/errors.ts";
import type { ScenarioInfo } from "../verdict/results.ts";
import { answersTo, type Selection } from "./catalogue.ts";

/**
 * A gate for one subject has no use for what judges only the reference or the environment. One CLI in both of its roles
 * is one subject, and a scenario that is named by its id always stays.
 */
export function focusOnSubject<T extends ScenarioInfo>(selected: T[], options: Selection & SubjectChoice): T[] {
  const { profile, scenario = [], cli, operatorCli, mutant } = options;
  const roles = namedRoles(options);
  const isOne = roles.length === 1 || (roles.length === 2 && cli !== undefined && cli === operatorCli);
  if (profile !== "contract" || !isOne || mutant !== undefined) return selected;
  const focused = selected.filter(
    (info) =>
      scenario.some((id) => answersTo(info, id)) ||
      info.judges.length === 0 ||
      roles.some((role) => info.judges.includes(role)),
  );
  if (focused.length > 0) return focused;
  throw new UsageError("the subject that you named is not tested: no selected scenario of the contract judges it");
}
