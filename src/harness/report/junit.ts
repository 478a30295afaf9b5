import { type Markup, markup } from "./markup.ts";
import type { InvariantResult, Results, ScenarioResult } from "./schema.ts";
import { firstLine, groupBy } from "./text.ts";
import { explain, factsOf, groundsOf, isStale, STALE, VERDICTS } from "./wording.ts";

interface TestCase {
  suite: string;
  name: string;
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
  if (report.error !== undefined) {
    cases.push({ suite: "run", name: "run", durationMs: 0, outcome: "error", text: report.error });
  }
  const properties = [["Verdict", `${VERDICTS[report.verdict]}. ${groundsOf(report)}`], ...factsOf(report)].map(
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

function testCaseOf(report: Results, item: ScenarioResult | InvariantResult): TestCase {
  const isScenario = "attempts" in item;
  const common = { name: item.id, ...(isScenario ? item : { suite: "invariants", durationMs: 0 }) };
  const text = `${explain(report, item)}\n\n${item.title}${isScenario ? `\nRun again: ${item.rerun}` : ""}`;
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
      return { ...common, outcome: "skipped", text: isScenario ? text : "No scenario that ran could check it." };
  }
}

function totals(cases: TestCase[], durationMs: number): Markup {
  const [failures, errors, skipped] = ["failure", "error", "skipped"].map(
    (outcome) => cases.filter((each) => each.outcome === outcome).length,
  );
  const time = (durationMs / 1000).toFixed(3);
  return markup`tests="${cases.length}" failures="${failures}" errors="${errors}" skipped="${skipped}" time="${time}"`;
}

function renderCase({ suite, name, durationMs, outcome, text }: TestCase): Markup {
  const attributes = markup`classname="${suite}" name="${name}" time="${(durationMs / 1000).toFixed(3)}"`;
  if (!outcome) return markup`\n    <testcase ${attributes}/>`;
  return markup`
    <testcase ${attributes}>
      <${outcome} message="${firstLine(text)}">${text}</${outcome}>
    </testcase>`;
}
