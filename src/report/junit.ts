import { firstLine, groupBy } from "../util/text.ts";
import type { Item, Results } from "../verdict/schema.ts";
import { type Markup, markup } from "./markup.ts";
import { groupsOf } from "./problems.ts";
import {
  decisiveAttempt,
  explain,
  factsOf,
  groundsOf,
  isStale,
  promiseOf,
  STALE,
  verdictLabel,
  whyUnchecked,
} from "./wording.ts";

interface TestCase {
  suite: string;
  name: string;
  basis?: string;
  durationMs: number;
  outcome?: "failure" | "error" | "skipped";
  text: string;
}

/** One test case for each scenario and each invariant, and one more for a run that did not finish. */
export function renderJunit(report: Results): string {
  const cases = [...report.scenarios, ...report.invariants].map((item) => testCaseOf(report, item));
  for (const { feature, reason } of report.missingFeatures ?? []) {
    cases.push({ suite: "features", name: feature, durationMs: 0, outcome: "failure", text: reason });
  }
  if (report.notTested?.length && report.verdict === "nothing-ran") {
    cases.push({ suite: "run", name: "subjects", durationMs: 0, outcome: "error", text: groundsOf(report) });
  }
  if (report.error !== undefined) {
    cases.push({ suite: "run", name: "run", durationMs: 0, outcome: "error", text: report.error });
  }
  // JUnit has no groups but its suites, so the order has to say what breaks the contract.
  const order = groupsOf(report)
    .flatMap(({ causes }) => causes.flatMap((cause) => [cause, ...cause.alike]))
    .map(({ id }) => id);
  const rank = ({ name }: TestCase): number => (order.includes(name) ? order.indexOf(name) : order.length);
  cases.sort((a, b) => rank(a) - rank(b));
  const properties = [["Verdict", `${verdictLabel(report)}. ${groundsOf(report)}`], ...factsOf(report)].map(
    ([name, value]) => markup`
      <property name="${name}" value="${value}"/>`,
  );
  const suites = [...groupBy(cases, ({ suite }) => suite)].map(([name, own]) => {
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
  const isScenario = "attempts" in item;
  const common = { name: item.id, basis: item.basis, ...(isScenario ? item : { suite: "invariants", durationMs: 0 }) };
  const { location, state = [], steps = [] } = (isScenario && decisiveAttempt(item)) || {};
  const facts = { Promise: promiseOf(item), At: location, "Run again": isScenario && item.rerun };
  const text = [
    explain(report, item),
    [item.title, ...Object.entries(facts).flatMap(([label, value]) => (value ? `${label}: ${value}` : []))].join("\n"),
    ...state.map(({ title, text }) => `${title}:\n${text.trimEnd()}`),
    ...(steps.length > 0 ? [`Steps:\n${steps.join("\n")}`] : []),
  ].join("\n\n");
  const unchecked =
    !isScenario && item.unread?.length ? whyUnchecked(item.unread) : "No scenario that ran could check it.";
  switch (item.status) {
    case "passed":
      return { ...common, outcome: isStale(report, item) ? "failure" : undefined, text: STALE };
    case "failed":
      return { ...common, outcome: "failure", text };
    case "error":
      return { ...common, outcome: "error", text };
    case "known-failure":
      // JUnit has no word for an expected failure. Like pytest, call it a skip, which is neither red nor a pass.
      return { ...common, outcome: "skipped", text: `Known failure: ${text}` };
    case "skipped":
      return { ...common, outcome: "skipped", text: isScenario ? text : unchecked };
  }
}

function totals(cases: TestCase[], durationMs: number): Markup {
  const [failures, errors, skipped] = ["failure", "error", "skipped"].map(
    (outcome) => cases.filter((each) => each.outcome === outcome).length,
  );
  const time = (durationMs / 1000).toFixed(3);
  return markup`tests="${cases.length}" failures="${failures}" errors="${errors}" skipped="${skipped}" time="${time}"`;
}

function renderCase({ suite, name, basis, durationMs, outcome, text }: TestCase): Markup {
  const attributes = markup`classname="${suite}" name="${name}" time="${(durationMs / 1000).toFixed(3)}"`;
  if (!outcome) return markup`\n    <testcase ${attributes}/>`;
  return markup`
    <testcase ${attributes}>
      <${outcome} message="${firstLine(text)}"${outcome === "failure" && basis && markup` type="${basis}"`}>${text}</${outcome}>
    </testcase>`;
}
