import { firstLine, formatDuration, groupBy, plural } from "../util/text.ts";
import { entriesFor } from "../verdict/judge.ts";
import type {
  AttemptResult,
  BaselineEntry,
  InvariantResult,
  Item,
  Report,
  ScenarioResult,
  Status,
} from "../verdict/schema.ts";
import { issueOf } from "./issue.ts";
import { type Content, Markup, markup } from "./markup.ts";
import { embeddedJson } from "./timelines.ts";
import { decisiveAttempt, isStale, promiseOf, remarksOn, someOf, whyUnchecked } from "./wording.ts";

export const LABELS = {
  passed: "Passed",
  failed: "Failed",
  "known-failure": "Known failure",
  skipped: "Skipped",
  error: "Error",
};

export function icon(status: Status): Markup {
  return markup`<i class="icon ${status}" role="img" aria-label="${LABELS[status]}" title="${LABELS[status]}"></i>`;
}

export function scenarioRow(report: Report, scenario: ScenarioResult): Markup {
  const { id, title, level, basis, status, reason, flaky, attempts } = scenario;
  const violations = report.invariants.flatMap((invariant) =>
    invariant.violations.filter((v) => v.scenario === id).map((violation) => ({ ...violation, id: invariant.id })),
  );
  const tags = [
    status === "known-failure" && tag("known failure"),
    flaky && tag("flaky"),
    isStale(report, scenario) && tag("stale baseline entry"),
    violations.some(({ known }) => !known) && tag("invariant violated"),
  ];
  const violated = violations.map(
    (violation) => markup`<h3>${violation.known ? "Known violation" : "Violation"} of
<a href="#invariant:${violation.id}">${violation.id}</a></h3><pre>${violation.reason}</pre>`,
  );
  const rerun = markup`<div class="rerun"><span>Run again</span>
<code>${scenario.rerun}</code><button type="button" class="copy">Copy</button></div>`;
  const actions = [rerun, bugReport(report, scenario)];
  return markup`<details class="row scenario" id="${id}" data-status="${status}${flaky && " flaky"}" data-level="${level}" data-basis="${basis}">
<summary>${icon(status)}<span class="what"><span class="title">${title}</span>
<span class="meta"><a href="#${id}" tabindex="-1">${id}</a> <span class="level">${level}</span> <span>${basis}</span> ${tags}</span>
${reason && markup`<span class="cause ${status}">${firstLine(reason)}</span>`}</span>
<span class="duration">${status !== "skipped" && attempts.length > 0 && formatDuration(scenario.durationMs)}</span></summary>
<div class="body">
${remarks(report, scenario, report.baseline?.scenarios)}
${attempts.length === 1 && attempts.map(outcome)}
${promise(scenario, decisiveAttempt(scenario)?.location)}
${attempts.length === 1 ? [attempts.map(evidence), actions, violated, timeline(report, scenario, 0)] : [actions, repeats(report, scenario), violated]}
</div>
</details>`;
}

export function invariantRow(report: Report, invariant: InvariantResult): Markup {
  const { id, title, level, basis, status, checkedIn, violations, unread = [] } = invariant;
  const causes = [...groupBy(violations, ({ signature }) => signature).values()].map((same) => {
    const links = same.map(({ scenario }, index) => markup`${index > 0 && ", "}<a href="#${scenario}">${scenario}</a>`);
    return markup`<h3>${same[0]?.known ? "Known violation" : "Violation"} in ${links}</h3><pre>${same[0]?.reason}</pre>`;
  });
  const unchecked = unread.length > 0 ? whyUnchecked(unread) : undefined;
  const cause = (violations.find(({ known }) => !known) ?? violations[0])?.reason ?? unchecked;
  const broken = new Set(violations.map(({ scenario }) => scenario)).size;
  const extent = `${broken > 0 ? `violated in ${broken} of` : "held in"} ${plural(checkedIn.length, "scenario")}`;
  return markup`<details class="row" id="invariant:${id}">
<summary>${icon(status)}<span class="what"><span class="title">${title}</span>
<span class="meta"><a href="#invariant:${id}" tabindex="-1">${id}</a> <span class="level">${level}</span> <span>${basis}</span>
${status === "known-failure" && tag("known failure")}${isStale(report, invariant) && tag("stale baseline entry")}</span>
${cause && markup`<span class="cause ${status}">${firstLine(cause)}</span>`}</span>
<span class="duration">${status === "skipped" ? "not checked" : extent}</span></summary>
<div class="body">
${remarks(report, invariant, report.baseline?.invariants)}
${causes}
${unchecked && markup`<p class="remark">${unchecked}</p>`}
${promise(invariant)}
${bugReport(report, invariant)}
<p class="quiet">${checkedIn.length > 0 ? `Checked in ${someOf(checkedIn, 12)}.` : "No scenario that ran could check it."}</p>
</div>
</details>`;
}

function promise(item: Item, location?: string): Markup {
  const facts = Object.entries({ Promise: promiseOf(item), At: location }).filter(([, value]) => value);
  return markup`${facts.length > 0 && markup`<dl class="promise">${facts.map(([label, value]) => markup`<dt>${label}</dt><dd>${value}</dd>`)}</dl>`}`;
}

function evidence({ state = [], steps = [] }: AttemptResult): Markup[] {
  const folded = (title: string, text: string): Markup =>
    markup`<details class="evidence"><summary>${title}</summary><pre>${text}</pre></details>`;
  return [
    ...state.map(({ title, text }) => folded(title, text)),
    ...(steps.length > 0 ? [folded("Steps to reproduce", steps.join("\n"))] : []),
  ];
}

/** The text is that of `report issue`. */
function bugReport(report: Report, item: Item): Content {
  if (item.status !== "failed" && item.status !== "known-failure") return undefined;
  return markup`<div class="issue"><details class="evidence"><summary>Bug report, in Markdown</summary><pre>${issueOf(report, item.id)}</pre></details><button type="button" class="copy">Copy bug report</button></div>`;
}

function tag(text: string): Markup {
  return markup`<span class="tag">${text}</span> `;
}

function remarks(report: Report, item: Item, entries?: BaselineEntry[]): Content {
  const listed = entriesFor(item, entries)
    .filter(({ note, link }) => note || link)
    .map(
      ({ note, link }) => markup`Baseline: ${note} ${link && markup`<a href="${link}" rel="noreferrer">${link}</a>`}`,
    );
  return [...remarksOn(report, item), ...listed].map((remark) => markup`<p class="remark">${remark}</p>`);
}

function outcome({ status, reason, wanted, seen }: AttemptResult): Markup {
  return markup`${reason && markup`<pre class="reason ${status}">${reason}</pre>`}
${(wanted !== undefined || seen !== undefined) && comparison(wanted ?? "", seen ?? "")}`;
}

function timeline(report: Report, { id, attempts }: ScenarioResult, index: number): Markup | undefined {
  const entries = report.timelines.find(({ scenario, attempt }) => scenario === id && attempt === index)?.entries;
  const data = entries && jsonBlock({ startedAt: Date.parse(attempts[index]?.startedAt ?? report.startedAt), entries });
  return data && markup`<div class="timeline">${data}<noscript>The timeline needs JavaScript.</noscript></div>`;
}

function repeats(report: Report, scenario: ScenarioResult): Markup[] {
  const noTimeline = markup`<p class="quiet">A timeline is kept for the first attempt with each outcome.</p>`;
  return scenario.attempts.map(
    (attempt, index) => markup`<details class="attempt"${attempt === decisiveAttempt(scenario) && markup` open`}>
<summary>${icon(attempt.status)} Attempt ${index + 1}
<span class="duration">${formatDuration(attempt.durationMs)}</span></summary>
${outcome(attempt)}
${evidence(attempt)}
${timeline(report, scenario, index) ?? noTimeline}
</details>`,
  );
}

/** Marks the lines that only one side has, where the two have any in common. */
function comparison(wanted: string, seen: string): Markup {
  const side = (label: string, own: string, other: string): Markup => {
    const others = new Set(other.split("\n"));
    const lines = own.split("\n");
    const alike = lines.some((line) => others.has(line));
    const marked = lines.map((line) => (alike && !others.has(line) ? markup`<mark>${line}</mark>\n` : `${line}\n`));
    return markup`<div class="${label.toLowerCase()}"><h3>${label}</h3><pre>${marked}</pre></div>`;
  };
  return markup`<div class="comparison">${side("Wanted", wanted, seen)}${side("Seen", seen, wanted)}</div>`;
}

/** The browser skips over it until the row is opened. */
function jsonBlock(value: unknown): Markup {
  return new Markup(`<script type="application/json">${embeddedJson(value)}</script>`);
}
