import { firstLine, formatDuration, plural } from "../util/text.ts";
import type { BaselineEntry } from "../verdict/baseline-schema.ts";
import type { AttemptResult, CheckResult, InvariantResult, Item, Results, ScenarioResult } from "../verdict/schema.ts";
import { type Fault, faultsAmong, faultsOf, reasonOf, someOf, tagsOf, violationsOf } from "./faults.ts";
import { hasBug, issueFor, scenarioShowing } from "./issue.ts";
import { type Content, Markup, markup } from "./markup.ts";
import type { Timelines } from "./timelines.ts";
import { decisiveAttempt, promiseOf, remarksOn, staleRemarksOn, whyUnchecked } from "./wording.ts";

export interface Page {
  report: Results;
  timelines: Timelines;
  /** By scenario. */
  violated: Map<string, InvariantResult[]>;
}

export const LABELS = {
  passed: "Passed",
  failed: "Failed",
  "known-failure": "Known failure",
  blocked: "Blocked",
  skipped: "Skipped",
  error: "Error",
};

export function icon(status: CheckResult["status"]): Markup {
  return markup`<i class="icon ${status}" role="img" aria-label="${LABELS[status]}" title="${LABELS[status]}"></i>`;
}

export function scenarioRow({ report, timelines, violated }: Page, scenario: ScenarioResult): Markup {
  const { id, title, level, basis, status, flaky, attempts, checks } = scenario;
  const [worst] = faultsOf(scenario);
  const reason = worst?.reason ?? scenario.reason;
  const invariants = violated.get(id) ?? [];
  const skipped = status === "skipped" ? 0 : checks.filter((check) => check.status === "skipped").length;
  const tags = [
    status === "failed" && worst?.harm && tag(worst.harm),
    status === "known-failure" && tag("known failure"),
    flaky && tag("flaky"),
    skipped > 0 && tag(`${plural(skipped, "check")} skipped`),
    staleRemarksOn(report, scenario).length > 0 && tag("stale baseline entry"),
    invariants.some(({ violations }) => violations.some(({ known }) => !known)) && tag("invariant violated"),
  ];
  const violations = invariants.flatMap((invariant) =>
    violationsOf(invariant).map(
      (fault) => markup`<h3>${fault.status === "failed" ? "Violation" : "Known violation"} of
<a href="#invariant:${invariant.id}">${invariant.id}</a>, in ${fault.name}</h3><pre>${reasonOf(fault)}</pre>`,
    ),
  );
  const rerun = markup`<div class="rerun"><span>Run again</span>
<code>${scenario.rerun}</code><button type="button" class="copy">Copy</button></div>`;
  const actions = [rerun, hasBug(scenario) && bugReport(issueFor(report, scenario, scenario, invariants))];
  const [only] = attempts.length === 1 ? attempts : [];
  return markup`<details class="row scenario" id="${id}" data-status="${status}${flaky && " flaky"}" data-level="${level}" data-basis="${basis}">
<summary>${icon(status)}<span class="what"><span class="title">${title}</span>
<span class="meta"><a href="#${id}" tabindex="-1">${id}</a> <span class="level">${level}</span> <span>${basis}</span> ${tags}</span>
${reason && markup`<span class="cause ${status}">${firstLine(reason)}</span>`}</span>
<span class="duration">${status !== "skipped" && attempts.length > 0 && formatDuration(scenario.durationMs)}</span></summary>
<div class="body">
${remarks(report, scenario)}
${only && outcome(checks)}
${promise(scenario, worst ? undefined : decisiveAttempt(scenario)?.location)}
${only ? [evidence(only), actions, violations, timeline(only, timelines)] : [actions, repeats(scenario, timelines), violations]}
</div>
</details>`;
}

export function invariantRow(report: Results, invariant: InvariantResult): Markup {
  const { id, title, level, basis, status, harm, checkedIn, violations, unread = [] } = invariant;
  const faults = faultsOf(invariant);
  const causes = faults.map((fault) => {
    const links = fault.seenIn?.map(
      (scenario, index) => markup`${index > 0 && ", "}<a href="#${scenario}">${scenario}</a>`,
    );
    return markup`${faultBlock(fault)}<p class="quiet">Seen in ${links}.</p>`;
  });
  const unchecked = unread.length > 0 ? whyUnchecked(unread) : undefined;
  const cause = faults[0]?.reason ?? unchecked;
  const broken = new Set(violations.map(({ scenario }) => scenario)).size;
  const extent = `${broken > 0 ? `violated in ${broken} of` : "held in"} ${plural(checkedIn.length, "scenario")}`;
  const tags = [
    status === "failed" && harm && tag(harm),
    status === "known-failure" && tag("known failure"),
    staleRemarksOn(report, invariant).length > 0 && tag("stale baseline entry"),
  ];
  const shownIn = scenarioShowing(report, invariant);
  return markup`<details class="row" id="invariant:${id}">
<summary>${icon(status)}<span class="what"><span class="title">${title}</span>
<span class="meta"><a href="#invariant:${id}" tabindex="-1">${id}</a> <span class="level">${level}</span> <span>${basis}</span>
${tags}</span>
${cause && markup`<span class="cause ${status}">${firstLine(cause)}</span>`}</span>
<span class="duration">${status === "skipped" ? "not checked" : extent}</span></summary>
<div class="body">
${remarks(report, invariant)}
${causes}
${unchecked && markup`<p class="remark">${unchecked}</p>`}
${promise(invariant)}
${shownIn && bugReport(issueFor(report, invariant, shownIn))}
<p class="quiet">${checkedIn.length > 0 ? `Checked in ${someOf(checkedIn, 12)}.` : "No scenario that ran could check it."}</p>
</div>
</details>`;
}

function promise(item: Item, location?: string): Markup {
  const facts = Object.entries({ Promise: promiseOf(item), At: location }).filter(([, value]) => value);
  return markup`${facts.length > 0 && markup`<dl class="promise">${facts.map(([label, value]) => markup`<dt>${label}</dt><dd>${value}</dd>`)}</dl>`}`;
}

function evidence({ state = [], steps = [], refusals = [] }: AttemptResult): Markup[] {
  const folded = (title: string, text: string): Markup =>
    markup`<details class="evidence"><summary>${title}</summary><pre>${text}</pre></details>`;
  return [
    ...(refusals.length > 0 ? [folded("Requests that were refused", refusals.join("\n"))] : []),
    ...state.map(({ title, text }) => folded(title, text)),
    ...(steps.length > 0 ? [folded("Steps to reproduce", steps.join("\n"))] : []),
  ];
}

/** The text is that of `report issue`. */
function bugReport(text: string): Markup {
  return markup`<div class="issue"><details class="evidence"><summary>Bug report, in Markdown</summary><pre>${text}</pre></details><button type="button" class="copy">Copy bug report</button></div>`;
}

function tag(text: string): Markup {
  return markup`<span class="tag">${text}</span> `;
}

function remarks(report: Results, item: Item): Content {
  const entries: BaselineEntry[] = item.listed ?? [];
  const listed = entries
    .filter(({ note, link }) => note || link)
    .map(({ check, place, note, link }) => {
      const part = check ?? place;
      return markup`Baseline${part && `, for "${part}"`}: ${note} ${link && markup`<a href="${link}" rel="noreferrer">${link}</a>`}`;
    });
  const all = [...remarksOn(report, item), ...staleRemarksOn(report, item), ...listed];
  return all.map((remark) => markup`<p class="remark">${remark}</p>`);
}

/** What went wrong in full, and then a line for each other check. */
function outcome(checks: CheckResult[]): Markup {
  const faults = faultsAmong(checks);
  const others = checks
    .filter((check) => !faults.includes(check))
    .map(
      ({ status, name, reason }) =>
        markup`<li>${icon(status)}<span>${name} <span class="quiet">${reason}</span></span></li>`,
    );
  return markup`${faults.map(faultBlock)}${others.length > 0 && markup`<ul class="checks">${others}</ul>`}`;
}

function faultBlock(fault: Fault): Markup {
  const { name, status, location, wanted, seen } = fault;
  return markup`<h3 class="check">${icon(status)}<span>${name} <small>${tagsOf(fault)}${location && ` · ${location}`}</small></span></h3>
<pre class="reason ${status}">${reasonOf(fault)}</pre>
${(wanted !== undefined || seen !== undefined) && comparison(wanted ?? "", seen ?? "")}`;
}

function timeline({ record, startedAt }: AttemptResult, timelines: Timelines): Markup | undefined {
  if (record === undefined) return undefined;
  const entries = timelines.get(record);
  const link = markup`<a href="${encodeURI(record)}">${record}</a>`;
  if (entries === undefined)
    return markup`<p class="quiet">This page has no room for the timeline. The record is ${link}.</p>`;
  // The browser skips over it until the row is opened.
  const data = new Markup(
    `<script type="application/json">{"startedAt":${Date.parse(startedAt)},"entries":${entries}}</script>`,
  );
  return markup`<div class="timeline">${data}<noscript>The timeline needs JavaScript.</noscript></div>
<p class="quiet">The whole record is ${link}.</p>`;
}

function repeats(scenario: ScenarioResult, timelines: Timelines): Markup[] {
  const noTimeline = markup`<p class="quiet">A record is kept for the first attempt with each outcome.</p>`;
  const decisive = decisiveAttempt(scenario);
  return scenario.attempts.map(
    (attempt, index) => markup`<details class="attempt"${attempt === decisive && markup` open`}>
<summary>${icon(attempt.status)} Attempt ${index + 1}
<span class="duration">${formatDuration(attempt.durationMs)}</span></summary>
${outcome(attempt.checks)}
${evidence(attempt)}
${timeline(attempt, timelines) ?? noTimeline}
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
