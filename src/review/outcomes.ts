// Sorts the checks that end differently into regressions, fixes and the rest, with one line for one cause.

import { groupBy, sortBy, uniq } from "es-toolkit";
import { harms, MAIN_CHECK } from "../contract/requirement.ts";
import { defectsIn } from "../report/defect-list.ts";
import type { Finding, Review, Words } from "../report/review/review.ts";
import { cut, firstLine } from "../util/text.ts";
import type { Defect } from "../verdict/defects.ts";
import { isScenario, keyOf, missesOf } from "../verdict/failures.ts";
import type { Results } from "../verdict/schema.ts";
import type { CheckDifference } from "./check-differences.ts";

type Outcomes = Pick<Review, "regressions" | "fixes" | "changes">;
type Group = [CheckDifference, ...CheckDifference[]];

const VERBS = {
  broke: "now fails",
  stopped: "no longer runs",
  fixed: "now passes",
  started: "now runs",
  changed: "fails for another cause",
  reached: "is now reached, and fails",
  blocked: "is now blocked",
};

export function outcomesOf(differences: CheckDifference[], base: Results, head: Results): Outcomes {
  const [before, after] = [defectsIn(base), defectsIn(head)];
  const defectOf = ({ scenario, change: { kind, item, part } }: CheckDifference): Defect | undefined =>
    (kind === "fixed" ? before : after).find(({ symptoms }) =>
      symptoms.some((each) => each.scenario === scenario && each.item.id === item.id && each.part === part),
    );
  const goesFurther = new Set(differences.flatMap(({ scenario, change }) => (change.kind === "fixed" ? scenario : [])));
  const placeOf = (difference: CheckDifference): keyof Outcomes => {
    const { kind, gates, item } = difference.change;
    if (kind === "fixed") return "fixes";
    // A fix lets a scenario go further, to where a defect that both sides have shows for the first time.
    const isUncovered = !isScenario(item) && goesFurther.has(difference.scenario) && defectOf(difference)?.listed;
    return (kind === "broke" && gates && !isUncovered) || kind === "stopped" ? "regressions" : "changes";
  };

  const own = differences.filter((difference) => !isHabitOfBoth(difference, base, head));
  const findingsIn = (place: keyof Outcomes): Finding[] => {
    const groups = groupBy(
      own.filter((difference) => placeOf(difference) === place),
      (difference) => `${difference.change.kind} ${defectOf(difference)?.id ?? whyOf(difference)}`,
    );
    // Checks that no list joins are still one line if they say the same. A value that goes on below says too little.
    const wordsOf = ([key, [first]]: [string, Group]): string => {
      const why = firstLine(whyOf(first) ?? "");
      return defectOf(first)?.listed || /^$|[{[]$/.test(why) ? key : `${first.change.kind} ${why}`;
    };
    const findings = Object.values(groupBy(Object.entries(groups) as [string, Group][], wordsOf))
      .map((same) => same.flatMap(([, group]) => group) as Group)
      .map((group) => findingOf(group, defectOf(group[0])));
    return sortBy(findings, [
      ({ harm }) => (harm ? harms.indexOf(harm) : harms.length),
      ({ scenarios }) => -scenarios.length,
    ]);
  };
  return { regressions: findingsIn("regressions"), fixes: findingsIn("fixes"), changes: findingsIn("changes") };
}

/** A violation that is a subject's habit has not come or gone if the other side shows it in any scenario. */
export function isHabitOfBoth(
  { change: { kind, item, part, miss } }: CheckDifference,
  base: Results,
  head: Results,
): boolean {
  if (isScenario(item) || item.reach === "scenario") return false;
  const other = (kind === "fixed" ? head : base).invariants.filter(({ id }) => id === item.id).flatMap(missesOf);
  return other.some((each) => (miss ? keyOf(each) === keyOf(miss) : each.part === part));
}

function whyOf({ change: { item, part, miss } }: CheckDifference): string | undefined {
  if (miss || !isScenario(item)) return miss?.reason;
  return (part === undefined ? item : item.checks.find(({ name }) => name === part))?.reason;
}

export function nameOf({ change: { item, part } }: CheckDifference): string {
  if (part === undefined || part === MAIN_CHECK) return item.id;
  return isScenario(item) ? `${item.id} "${part}"` : `${item.id}, in ${part}`;
}

function findingOf(group: Group, defect: Defect | undefined): Finding {
  const [first] = group;
  const { kind, item } = first.change;
  const why = kind === "fixed" ? undefined : whyOf(first);
  const others = uniq(group.map(nameOf)).length - 1;
  const named: Words = [{ code: nameOf(first) }, others > 0 ? ` (and ${others} more)` : "", ` ${VERBS[kind]}`];
  const cause: Words = defect?.listed ? [`: ${defect.title}`] : why ? [": ", { code: cut(firstLine(why), 160) }] : [];
  return {
    area: "checks",
    words: kind === "fixed" && defect?.listed ? [`${defect.title} (${defect.id})`] : [...named, ...cause],
    harm: defect?.harm ?? item.harm,
    scenarios: uniq(group.map(({ scenario }) => scenario)),
    examples: group.slice(0, 4).map((difference) => ({
      scenario: difference.scenario,
      where: nameOf(difference),
      before: cut(difference.was ?? "passed", 2000),
      after: cut(whyOf(difference) ?? "passed", 2000),
    })),
  };
}
