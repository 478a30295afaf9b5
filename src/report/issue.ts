import { basename } from "node:path";
import { UsageError } from "../util/errors.ts";
import { cut, defused, printable } from "../util/text.ts";
import { replaceMachinePaths } from "../verdict/masks.ts";
import type { AttemptResult, InvariantResult, Item, Results, ScenarioResult } from "../verdict/schema.ts";
import { code, escaped, fenced } from "./markdown.ts";
import { decisiveAttempt, someOf } from "./wording.ts";

/** In characters. Together they stay under the 65,536 that GitHub takes in an issue. */
const LIMITS = { reason: 8000, side: 4000, state: 20_000, steps: 20_000, line: 600 };

const BASES = {
  documented: "This is documented",
  expected: "This is expected of any implementation",
  advice: "This is advice, and was never promised",
};

/** A bug report in Markdown for a scenario that failed, or an invariant that was violated. */
export function issueOf(report: Results, id: string): string {
  const { item, scenario, reason, attempt } = failureOf(report, id);
  const { wanted, seen, location, state = [], steps = [] } = attempt ?? {};
  const stateLimit = Math.floor(LIMITS.state / Math.max(1, state.length));
  const flaky = "attempts" in item && item.flaky;
  const failures = flaky ? item.attempts.filter(({ status }) => status === "failed").length : 0;

  const blocks = [
    `# ${escaped(`${item.id} fails: ${item.title}`)}`,
    "## Expected",
    `${escaped(item.title.replace(/\.$/, ""))}.`,
    item.basis && `${BASES[item.basis]} (\`${item.basis}\`)${item.source ? `: ${escaped(item.source)}` : "."}`,
    wanted && fenced(wanted, LIMITS.side),
    "## Seen",
    fenced(reason, LIMITS.reason),
    seen && !reason.includes(seen) && fenced(seen, LIMITS.side),
    flaky && `It failed in ${failures} of ${item.attempts.length} attempts.`,
    state.length > 0 && "## State at the failure",
    ...state.flatMap(({ title, text }) => [code(title, 200), fenced(text, stateLimit)]),
    "## Steps to reproduce",
  ];
  const ending = [
    `${steps.length > 0 ? "Or with" : "With"} func-conformance${location ? `, where it fails at ${code(location)}` : ""}:`,
    fenced(scenario.rerun, LIMITS.side, "sh"),
    "## Versions and environment",
    factsOf(report)
      .map(([label, value]) => `- ${label}: ${code(value, LIMITS.line)}`)
      .join("\n"),
  ];
  const joined = (parts: unknown[]): string => portable(parts.filter(Boolean).join("\n\n"));
  // Below a step's first line come the contents of files, whose paths are the function's own.
  const script = steps.map((step) => step.replace(/.*/, portable)).join("\n");
  const whole = [joined(blocks), script && fenced(script, LIMITS.steps, "sh"), joined(ending)];
  return defused(`${whole.filter(Boolean).join("\n\n")}\n`);
}

function portable(text: string): string {
  return replaceMachinePaths(text, (path) => `/path/to/${basename(path)}`);
}

interface Failure {
  item: Item;
  /** The one that shows it. */
  scenario: ScenarioResult;
  reason: string;
  attempt?: AttemptResult;
}

function failureOf(report: Results, id: string): Failure {
  const scenario = report.scenarios.find((each) => each.id === id);
  if (scenario?.status === "failed" || scenario?.status === "known-failure") {
    const reason = scenario.reason?.trim() || "No reason was given.";
    return { item: scenario, scenario, reason, attempt: decisiveAttempt(scenario) };
  }
  const violation = report.invariants
    .flatMap((invariant) => violationsOf(report, invariant))
    .find((each) => each.item.id === id || each.scenario.id === id);
  if (violation) return violation;

  const failed = [...report.scenarios, ...report.invariants].filter(
    ({ status }) => status === "failed" || status === "known-failure",
  );
  const others =
    failed.length > 0
      ? `these failed: ${someOf(
          failed.map((item) => item.id),
          10,
        )}`
      : "nothing failed";
  const status = (scenario ?? report.invariants.find((each) => each.id === id))?.status;
  const why = status ? `has the status ${status}, so there is no bug to report` : "is not in this report";
  throw new UsageError(printable(`${cut(id, 100)} ${why}; ${others}`));
}

/** New ones first. */
function violationsOf(report: Results, item: InvariantResult): Failure[] {
  return item.violations
    .toSorted((a, b) => Number(a.known) - Number(b.known))
    .flatMap(({ scenario: id, reason }) => {
      const scenario = report.scenarios.find((each) => each.id === id);
      const attempt = scenario && decisiveAttempt(scenario);
      // What the scenario itself wanted is another matter.
      return scenario
        ? { item, scenario, reason, attempt: attempt && { ...attempt, wanted: "", seen: "", location: "" } }
        : [];
    });
}

function factsOf({ subjects, environment }: Results): [string, string][] {
  const named = ({ name, version }: { name: string; version: string }): string =>
    `${/^[./~]/.test(name) ? basename(name) : name} ${version}`.trim();
  const versions = Object.entries(environment.versions).map((pair) => pair.join(" "));
  const facts: [string, string | undefined][] = [
    ["CLI", named(subjects.cli)],
    ["Operator", named(subjects.operator)],
    ["Operator's CLI", named(subjects.operatorCli)],
    ["Mutant", subjects.mutant],
    ["Environment", [environment.kind, ...versions].join(", ")],
    ["Stand-ins took the place of", environment.standIns.join(", ")],
  ];
  return facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
}
