// A run's failures as defects. A defect is one cause in one program, however many checks it fails.

import { createHash } from "node:crypto";
import { groupBy, sortBy, uniq, uniqBy } from "es-toolkit";
import { CRASH_LINE, type Owner } from "../contract/failure.ts";
import { bases, type Harm, harms, type SubjectRole } from "../contract/requirement.ts";
import { originalId } from "../contract/runtimes.ts";
import { firstLine } from "../util/text.ts";
import { excusesCheck } from "./baseline.ts";
import { hasFailed, isScenario, keyOf, type Miss, missOf, successorsIn } from "./failures.ts";
import { gates } from "./judge.ts";
import type { ListedDefect, Sign } from "./listed-defect.ts";
import type { Item, Results, ScenarioResult } from "./schema.ts";
import { causeOf, signatureOf } from "./signature.ts";

/** A failed check, or a violation in one scenario. */
export interface Symptom extends Miss {
  item: Item;
  scenario: string;
  harm: Harm;
  /** By the run's baseline. */
  excused: boolean;
}

export interface Defect {
  id: string;
  title: string;
  harm: Harm;
  subject: Owner;
  /** It is listed, or the run's baseline excuses all of it. */
  known: boolean;
  excused: boolean;
  /** It breaks nothing that upstream has promised. */
  advice: boolean;
  /** It fails this run. */
  gates: boolean;
  scenarios: string[];
  /** Those that are not excused first, and then the most telling: as its file orders them, or else the worst. */
  symptoms: [Symptom, ...Symptom[]];
  listed?: ListedDefect | undefined;
}

const ROLES: Record<ListedDefect["repository"], [SubjectRole, ...SubjectRole[]]> = {
  "knative/func": ["cli", "operatorCli"],
  "functions-dev/func-operator": ["operator"],
};

/** Those of the list that these subjects may have. `named` are the user's: the reference has none of upstream's. */
export function listedFor(named: SubjectRole[], list: ListedDefect[]): ListedDefect[] {
  return list.filter(({ repository }) => ROLES[repository].some((role) => named.includes(role)));
}

/** New ones first, then by harm. */
export function defectsOf(report: Results, list: ListedDefect[]): Defect[] {
  const symptoms = symptomsOf(report);
  const listingOf = finderOf(report, list);
  const violations = groupBy(
    symptoms.filter(({ item }) => !isScenario(item)),
    ({ scenario }) => `in ${scenario}`,
  );
  const placed = symptoms.map((symptom) => {
    const { defect: listed, rank = 0 } = listingOf(symptom) ?? {};
    const id = listed?.id ?? idOf(evidenceOf(symptom, violations[`in ${symptom.scenario}`] ?? []));
    return { id, listed, rank, symptom };
  });
  const defects = Object.entries(groupBy(placed, ({ id }) => id)).flatMap(([id, same]): Defect | [] => {
    const [first, ...others] = sortBy(same, [
      ({ symptom }) => Number(symptom.excused),
      ({ rank }) => rank,
      ({ symptom }) => harms.indexOf(symptom.harm),
      ({ symptom }) => rankOfBasis(symptom.item),
    ]).map(({ symptom }) => symptom);
    return first ? defectOf(report, id, [first, ...others], same[0]?.listed) : [];
  });
  return sortBy(defects, [
    ({ known }) => Number(known),
    ({ harm }) => harms.indexOf(harm),
    ({ advice }) => Number(advice),
    ({ scenarios }) => -scenarios.length,
  ]);
}

function rankOfBasis({ basis = "expected" }: Item): number {
  return bases.indexOf(basis);
}

function symptomsOf({ scenarios, invariants }: Results): Symptom[] {
  const violations = invariants.flatMap((item) =>
    item.violations.map(({ place, known, ...violation }): Symptom => {
      return { ...violation, part: place, item, harm: item.harm ?? "wrong-result", excused: known };
    }),
  );
  return [...scenarios.flatMap(failedChecksOf), ...violations];
}

/** Attempts may fail one check for different causes. */
function failedChecksOf(item: ScenarioResult): Symptom[] {
  const failed = item.attempts.flatMap(({ checks }) => checks.filter(hasFailed));
  const symptoms = failed.map((check): Symptom => {
    const miss = missOf(check);
    const flaky = item.checks.some(({ name, flaky }) => flaky && name === check.name);
    const excused = item.listed?.some((entry) => excusesCheck(entry, miss, flaky)) ?? false;
    return { ...miss, item, scenario: item.id, harm: check.harm ?? "wrong-result", excused };
  });
  return uniqBy(symptoms, keyOf);
}

function finderOf(
  report: Results,
  list: ListedDefect[],
): (symptom: Symptom) => { defect: ListedDefect; rank: number } | undefined {
  const successorOf = successorsIn(report.scenarios);
  const signs = list.flatMap((defect) => defect.shows.map((sign, rank) => ({ defect, sign, rank })));
  // The same cause in the same check is the same defect, whatever the runtime.
  const isSame = (listed: string, id: string): boolean => originalId(successorOf(listed)) === originalId(id);
  const matches = (sign: Sign, { item, part, signature, scenario }: Symptom): boolean => {
    if (sign.signature !== signature) return false;
    if (isScenario(item)) return "check" in sign && sign.check === part && isSame(sign.scenario, item.id);
    if (!("invariant" in sign) || sign.invariant !== item.id || sign.place !== part) return false;
    return item.reach !== "scenario" || sign.seenIn.some((id) => isSame(id, scenario));
  };
  return (symptom) => {
    const found = signs.filter(({ defect, sign }) => matches(sign, symptom) && mayBeIn(defect, symptom, report));
    // Two defects may end in the same violation, each in its own scenarios.
    return found.find(({ sign }) => "seenIn" in sign && sign.seenIn.includes(symptom.scenario)) ?? found[0];
  };
}

/** A subject that the user did not name is the reference, which may well fail a check just as upstream does. */
function mayBeIn({ repository }: ListedDefect, { owner, item }: Symptom, { named = [] }: Results): boolean {
  const isNamed = (role: unknown): boolean => named.some((each) => each === role);
  if (owner !== "pair" && !isNamed(owner)) return false;
  const roles = ROLES[repository];
  if (roles.some((role) => role === owner)) return true;
  // The func that an operator's failure can come from is the one that it drives.
  const suspects = roles.filter((role) => role !== "cli" || (owner === "pair" && item.judges?.includes(role)));
  return suspects.some(isNamed);
}

/** What the symptoms of one new defect have in common. Values that two checks happen to share are no such thing. */
function evidenceOf(symptom: Symptom, violations: Symptom[]): unknown[] {
  const { item, part, signature, owner, kind, quote, buildError } = symptom;
  if (kind === "not-started") return [kind, owner, signature];
  const crash = crashOf(symptom);
  if (crash !== undefined) {
    // Only a violation's cause has the frame, without which one nil pointer is like any other.
    const framed = isScenario(item) ? violations.filter((each) => crashOf(each)?.startsWith(crash)) : [symptom];
    const [only, ...others] = uniq(framed.map(crashOf));
    if (only && others.length === 0) return ["crash", only];
  } else if (isScenario(item) && quote) return ["error", owner, signatureOf({ cause: quote, buildError })];
  return isScenario(item) ? ["check", item.id, part, signature] : ["place", item.id, part];
}

function crashOf({ quote, cause, item }: Symptom): string | undefined {
  const line = CRASH_LINE.exec((isScenario(item) ? quote : cause) ?? "")?.[0];
  return line && causeOf({ cause: line });
}

function idOf(evidence: unknown[]): string {
  return `new-${createHash("sha256").update(JSON.stringify(evidence)).digest("hex").slice(0, 8)}`;
}

function defectOf(report: Results, id: string, symptoms: Defect["symptoms"], listed?: ListedDefect): Defect {
  const [worst] = symptoms;
  const { excused } = worst;
  const owners = uniq(symptoms.map(({ owner = "pair" }) => owner));
  const subjects = owners.filter((owner) => owner !== "pair");
  return {
    id,
    title: listed?.title ?? `${worst.item.id} "${worst.part}": ${firstLine(worst.reason ?? worst.signature)}`,
    harm: listed?.harm ?? harms.find((harm) => symptoms.some((each) => each.harm === harm)) ?? worst.harm,
    subject: listed ? ROLES[listed.repository][0] : (subjects.length === 1 && subjects[0]) || "pair",
    known: listed !== undefined || excused,
    excused,
    advice: symptoms.every(({ item }) => item.basis === "advice"),
    gates: symptoms.some((each) => !each.excused && gates(report, each.item)),
    scenarios: uniq(symptoms.map(({ scenario }) => scenario)),
    symptoms,
    listed,
  };
}
