import { basename } from "node:path";
import { groupBy } from "es-toolkit";
import { UsageError } from "../util/errors.ts";
import { isPattern, itemsOf, matches } from "../util/patterns.ts";
import { cut, defused, printable } from "../util/text.ts";
import type { Defect } from "../verdict/defects.ts";
import { hasFailed, isScenario } from "../verdict/failures.ts";
import type { InvariantResult, Item, Results, ScenarioResult } from "../verdict/schema.ts";
import { defectsIn } from "./defect-list.ts";
import { symptomLinesOf } from "./defects.ts";
import { type Fault, faultsOf, headingOf, holds, reasonOf, someOf, unmadeChecksOf, violationsOf } from "./faults.ts";
import { code, escaped, fenced } from "./markdown.ts";
import { decisiveAttempt, factsOf } from "./wording.ts";

/** In characters, but for `faults`. Together they stay under the 65,536 that GitHub takes in an issue. */
const LIMITS = { faults: 12, causes: 18_000, violations: 4000, lists: 2500, state: 12_000, steps: 12_000, line: 600 };

const BASES = {
  documented: "This is documented",
  expected: "This is expected of any implementation",
  advice: "This is advice, and was never promised",
};

/** Two levels or more, outside a URL. */
const ABSOLUTE_PATH = /(?:(?<![\w.~/@%*}\])$<-]|\w>)|(?<=file:\/\/))\/[\w.@+-][^\s"'`:,;|)\]\\/]*\/[^\s"'`:,;|)\]\\]*/g;
/** Paths of HTTP APIs, and those that are the same on every machine or lie inside a pod. */
const PORTABLE =
  /^\/(?:apis?|v[12]|health\w*|git-repos|workspace|tekton|ko-app|cnb|layers|dev|etc|bin|usr\/bin|var\/run\/secrets|spec|status|metadata|data(?=\/[^/]*$))\//;

/** The bug reports for a value of `--scenario`. A pattern stands for those of its matches that have one. */
export function issuesOf(report: Results, value: string): string {
  const failed = [...report.scenarios, ...report.invariants].filter(hasBug).map(({ id }) => id);
  const ids = itemsOf([value]).flatMap((item) => {
    const found = failed.filter((id) => matches(item, id));
    if (!isPattern(item)) return item;
    if (found.length > 0) return found;
    throw new UsageError(printable(`nothing that failed in this report matches ${cut(item, 100)}`));
  });
  return [...new Set(ids)].map((id) => issueOf(report, id)).join("\n---\n\n");
}

/** A bug report in Markdown for a scenario that failed, or an invariant that was violated. */
export function issueOf(report: Results, id: string): string {
  const scenario = report.scenarios.find((each) => each.id === id || each.replaces?.includes(id));
  const violated = violationsByScenario(report);
  if (scenario && hasBug(scenario)) return issueFor(report, scenario, scenario, violated.get(scenario.id));
  const [own, ...others] = scenario ? (violated.get(scenario.id) ?? []) : report.invariants.filter((i) => i.id === id);
  const shownIn = scenario ?? (own && scenarioShowing(report, own));
  if (own && shownIn) return issueFor(report, own, shownIn, others);

  const failed = [...report.scenarios, ...report.invariants].filter(hasBug).map((item) => item.id);
  const status = (scenario ?? own)?.status;
  const why = status ? `has the status ${status}, so there is no bug to report` : "is not in this report";
  const hint = failed.length > 0 ? `these failed: ${someOf(failed, 10)}` : "nothing failed";
  throw new UsageError(printable(`${cut(id, 100)} ${why}; ${hint}`));
}

/** A bug report for one defect, from the scenario that shows it worst. That scenario's other failures are left out. */
export function issueOfDefect(report: Results, id: string): string {
  const defects = defectsIn(report);
  const defect = defects.find((each) => each.id === id);
  const scenario = report.scenarios.find((each) => each.id === defect?.symptoms[0].scenario);
  if (!defect || !scenario) {
    const ids = defects.map((each) => each.id);
    const hint = ids.length > 0 ? `these did: ${someOf(ids, 10)}. A scenario is named with --scenario` : "none did";
    throw new UsageError(printable(`no defect ${cut(id, 100)} showed in this report; ${hint}`));
  }
  const own = defect.symptoms.filter((symptom) => symptom.scenario === scenario.id);
  const violated = (violationsByScenario(report).get(scenario.id) ?? []).filter((i) => i.id !== own[0]?.item.id);
  return issueFor(report, defect.symptoms[0].item, scenario, violated, defect);
}

export function hasBug(item: Item): boolean {
  return isScenario(item) ? item.checks.some(hasFailed) : hasFailed(item);
}

/** The one that shows its worst violation. */
export function scenarioShowing({ scenarios }: Results, invariant: InvariantResult): ScenarioResult | undefined {
  const where = faultsOf(invariant)[0]?.seenIn?.[0];
  return scenarios.find(({ id }) => id === where);
}

/** For each scenario, the invariants with only what that scenario violated. New violations come first. */
export function violationsByScenario({ invariants }: Results): Map<string, InvariantResult[]> {
  const parts = invariants.flatMap((invariant) =>
    Object.entries(groupBy(invariant.violations, ({ scenario }) => scenario)).map(([scenario, violations]) => {
      return { scenario, invariant: { ...invariant, violations }, known: violations.every(({ known }) => known) };
    }),
  );
  const newFirst = parts.toSorted((a, b) => Number(a.known) - Number(b.known));
  const groups = Object.entries(groupBy(newFirst, ({ scenario }) => scenario));
  return new Map(groups.map(([scenario, own]) => [scenario, own.map(({ invariant }) => invariant)]));
}

/** `scenario` is the one that shows the item's failure, and `violated` what else that scenario broke. */
export function issueFor(
  report: Results,
  item: Item,
  scenario: ScenarioResult,
  violated: InvariantResult[] = [],
  defect?: Defect,
): string {
  const faults = defect ? faultsShowing(defect) : faultsOf(item).filter(hasFailed);
  const attempt = decisiveAttempt(defect && item === scenario ? { ...scenario, ...defect.symptoms[0] } : scenario);
  const { state = [], steps = [], refusals = [] } = attempt ?? {};
  const location = faults[0]?.location;
  const failures = scenario.attempts.filter(hasFailed).length;
  const unmade = item === scenario ? unmadeChecksOf(scenario) : [];
  const violations = violated.flatMap((each) => violationsOf(each).map((fault) => `${each.id}: ${reasonOf(fault)}`));
  const section = (title: string, lines: string[], limit: number): string[] =>
    lines.length > 0 ? [`## ${title}`, fenced(lines.join("\n"), limit)] : [];

  const blocks = [
    `# ${escaped(defect?.listed?.title ?? `${item.id} fails: ${item.title}`)}`,
    defect && aboutDefect(defect),
    "## Expected",
    `${escaped(item.title.replace(/\.$/, ""))}.`,
    item.basis && `${BASES[item.basis]} (\`${item.basis}\`)${item.source ? `: ${escaped(item.source)}` : "."}`,
    "## Seen",
    ...faultBlocks(faults),
    item === scenario && scenario.flaky && `It failed in ${failures} of ${scenario.attempts.length} attempts.`,
    ...section(
      "Every check that it fails",
      defect && defect.symptoms.length > 1 ? symptomLinesOf(defect) : [],
      LIMITS.lists,
    ),
    ...section("Requests that were refused", refusals, LIMITS.lists),
    ...section("Also violated in this scenario", violations, LIMITS.violations),
    ...section("Not checked", unmade, LIMITS.lists),
    state.length > 0 && "## State at the failure",
    ...state.flatMap(({ title, text }) => [code(title, 100), fenced(text, Math.floor(LIMITS.state / state.length))]),
    "## Steps to reproduce",
  ];
  const ending = [
    `${steps.length > 0 ? "Or with" : "With"} func-conformance${location ? `, where it fails at ${code(location)}` : ""}:`,
    fenced(scenario.rerun, LIMITS.lists, "sh"),
    "## Versions and environment",
    factsOf(report, { elsewhere: true })
      .map(([label, value]) => `- ${label}: ${code(value, LIMITS.line)}`)
      .join("\n"),
  ];
  const joined = (parts: unknown[]): string => portable(parts.filter(Boolean).join("\n\n"));
  // Below a step's first line come the contents of files, whose paths are the function's own.
  const script = steps.map((step) => step.replace(/.*/, portable)).join("\n");
  const whole = [joined(blocks), script && fenced(script, LIMITS.steps, "sh"), joined(ending)];
  return defused(`${whole.filter(Boolean).join("\n\n")}\n`);
}

/** Those of the check or invariant that shows it worst, and of that one's fellows in the same scenario. */
function faultsShowing({ symptoms }: Defect): Fault[] {
  const [worst] = symptoms;
  return symptoms
    .filter(({ item, scenario }) => item === worst.item && scenario === worst.scenario)
    .map(({ item, part, scenario, excused, ...failure }) => {
      const seenIn = isScenario(item) ? undefined : [scenario];
      return { ...failure, name: part, status: excused ? "known-failure" : "failed", seenIn };
    });
}

function aboutDefect({ listed }: Defect): string | undefined {
  if (!listed) return undefined;
  const { harm, repository, place, cure, link, seenWith, seenWithout, shownByFix } = listed;
  const facts = {
    Harm: harm,
    Where: `${repository}, ${escaped(place)}`,
    Cure: `${escaped(cure)}${shownByFix ? "" : " The place and the cure are model-labelled from the source, and no fix was tried."}`,
    "Seen with": seenWith.join(", "),
    "Not seen with": seenWithout.join(", "),
    Link: link,
  };
  return Object.entries(facts)
    .flatMap(([label, value]) => (value ? `- ${label}: ${value}` : []))
    .join("\n");
}

function faultBlocks(faults: Fault[]): unknown[] {
  const shown = faults.slice(0, LIMITS.faults);
  const share = Math.floor(LIMITS.causes / shown.length / 5);
  const rest = faults.slice(LIMITS.faults).map(({ name }) => name);
  const blocks = shown.flatMap((fault) => {
    const reason = reasonOf(fault);
    const side = (label: string, text?: string): unknown =>
      text && !holds(reason, text) && `${label}:\n\n${fenced(text, share)}`;
    return [
      `### ${code(headingOf(fault))}`,
      fenced(reason, share * 3),
      side("Wanted", fault.wanted),
      side("Seen", fault.seen),
    ];
  });
  return [...blocks, rest.length > 0 && `These failed too: ${code(rest.join(", "), LIMITS.line)}`];
}

function portable(text: string): string {
  return text.replace(ABSOLUTE_PATH, (path) => (PORTABLE.test(path) ? path : `/path/to/${basename(path)}`));
}
