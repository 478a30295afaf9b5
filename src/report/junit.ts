import { groupBy } from "es-toolkit";
import { firstLine } from "../util/text.ts";
import { isScenario } from "../verdict/failures.ts";
import { unreadOf } from "../verdict/judge.ts";
import type { Item, Results } from "../verdict/schema.ts";
import { faultsOf, textOf, unmadeChecksOf } from "./faults.ts";
import { type Markup, markup } from "./markup.ts";
import { groupsOf } from "./problems.ts";
import * as say from "./wording.ts";

interface TestCase {
  suite: string;
  name: string;
  basis?: string;
  durationMs: number;
  outcome?: "failure" | "error" | "skipped";
  /** The first line of `text` by default. */
  message?: string;
  text: string;
}

/** One test case for each scenario and each invariant, and one more for a run that did not finish. */
export function renderJunit(report: Results): string {
  const cases = [...report.scenarios, ...report.invariants].map((item) => testCaseOf(report, item));
  for (const { feature, reason } of report.missingFeatures ?? []) {
    cases.push({ suite: "features", name: feature, durationMs: 0, outcome: "failure", text: reason });
  }
  if (report.notTested?.length && report.verdict === "nothing-ran") {
    cases.push({ suite: "run", name: "subjects", durationMs: 0, outcome: "error", text: say.groundsOf(report) });
  }
  if (report.error !== undefined) {
    cases.push({ suite: "run", name: "run", durationMs: 0, outcome: "error", text: report.error });
  }
  // JUnit has no groups but its suites, so the order has to say what breaks the contract.
  const order = groupsOf(report)
    .flatMap(({ causes }) => causes.flatMap((cause) => [cause, ...cause.alike]))
    .map(({ id }) => id);
  const ranks = new Map(order.map((id, index) => [id, index] as const).reverse());
  const rank = ({ name }: TestCase): number => ranks.get(name) ?? order.length;
  cases.sort((a, b) => rank(a) - rank(b));
  const properties = [
    ["Verdict", `${say.verdictLabel(report)}. ${say.groundsOf(report)}`],
    ["Checks", say.checkCountsOf(report)],
    ...say.factsOf(report),
  ].map(
    ([name, value]) => markup`
      <property name="${name}" value="${value}"/>`,
  );
  const suites = Object.entries(groupBy(cases, ({ suite }) => suite)).map(([name, own]) => {
    const durationMs = own.reduce((sum, each) => sum + each.durationMs, 0);
    return markup`
  <testsuite name="${name}" ${totals(own, durationMs)} timestamp="${report.startedAt.slice(0, 19)}">
    <properties>${properties}
    </properties>${own.map(renderCase)}
  </testsuite>`;
  });
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="func-conformance" ${totals(cases, report.durationMs)}>${suites}
</testsuites>
`.source;
}

function testCaseOf(report: Results, item: Item): TestCase {
  const scenario = isScenario(item) ? item : undefined;
  const { suite = "invariants", durationMs = 0 } = scenario ?? {};
  const common = { suite, name: item.id, basis: item.basis, durationMs };
  const { state = [], steps = [] } = (scenario && say.decisiveAttempt(scenario)) ?? {};
  const [faults, stale] = [faultsOf(item), say.staleRemarksOn(report, item)];
  const unmade = scenario ? unmadeChecksOf(scenario) : [];
  const unread = !isScenario(item) && item.unread?.length ? [say.whyUnchecked(item.unread)] : [];
  const facts = { Promise: say.promiseOf(item), "Run again": scenario?.rerun };
  const text = [
    say.explain(faults, [...unmade, ...unread, ...say.remarksOn(report, item), ...stale]) || scenario?.reason,
    [item.title, ...Object.entries(facts).flatMap(([label, value]) => (value ? `${label}: ${value}` : []))].join("\n"),
    ...state.map(({ title, text }) => `${title}:\n${text.trimEnd()}`),
    ...(steps.length > 0 ? [`Steps:\n${steps.join("\n")}`] : []),
  ]
    .filter(Boolean)
    .join("\n\n");
  const message = faults[0] && firstLine(textOf(faults[0]));

  if (item.status === "failed") return { ...common, outcome: "failure", message, text };
  if (stale.length > 0) return { ...common, outcome: "failure", message: stale[0], text };
  if (item.status === "error") return { ...common, outcome: "error", message, text };
  if (!isScenario(item) && unreadOf(report).includes(item))
    return { ...common, outcome: "error", message: unread[0], text };
  // JUnit has no word for an expected failure. Like pytest, call it a skip, which is neither red nor a pass.
  if (item.status === "known-failure")
    return { ...common, outcome: "skipped", message: `Known failure: ${message}`, text };
  if (item.status === "passed") return { ...common, text: unmade.join("\n") };
  return {
    ...common,
    outcome: "skipped",
    text: scenario ? text : (unread[0] ?? "No scenario that ran could check it."),
  };
}

function totals(cases: TestCase[], durationMs: number): Markup {
  const [failures, errors, skipped] = ["failure", "error", "skipped"].map(
    (outcome) => cases.filter((each) => each.outcome === outcome).length,
  );
  const time = (durationMs / 1000).toFixed(3);
  return markup`tests="${cases.length}" failures="${failures}" errors="${errors}" skipped="${skipped}" time="${time}"`;
}

function renderCase({ suite, name, basis, durationMs, outcome, message, text }: TestCase): Markup {
  const attributes = markup`classname="${suite}" name="${name}" time="${(durationMs / 1000).toFixed(3)}"`;
  if (!outcome && text) return markup`\n    <testcase ${attributes}><system-out>${text}</system-out></testcase>`;
  if (!outcome) return markup`\n    <testcase ${attributes}/>`;
  return markup`
    <testcase ${attributes}>
      <${outcome} message="${message ?? firstLine(text)}"${outcome === "failure" && basis && markup` type="${basis}"`}>${text}</${outcome}>
    </testcase>`;
}
