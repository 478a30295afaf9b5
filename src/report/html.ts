import { bases } from "../contract/requirement.ts";
import { firstLine, groupBy, plural } from "../util/text.ts";
import type { Report, ScenarioResult, Status } from "../verdict/schema.ts";
import { htmlPage, masthead } from "./html-page.ts";
import { icon, invariantRow, LABELS, scenarioRow } from "./html-rows.ts";
import { type Content, type Markup, markup } from "./markup.ts";
import { type Group, groupsOf, type Problem } from "./problems.ts";
import { baselineNotice, countsOf, factsOf, groundsOf, verdictLabel } from "./wording.ts";

const WORST_FIRST: Status[] = ["failed", "error", "known-failure", "passed", "skipped"];
const WELL = rankOf({ status: "known-failure" });

/** The worst first, and among failures those that break the contract. */
function rankOf({ status, basis }: Pick<ScenarioResult, "status" | "basis">): number {
  return WORST_FIRST.indexOf(status) * bases.length + (status === "failed" && basis ? bases.indexOf(basis) : 0);
}

/** One page that needs no server and no network. Without scripts it lacks only filters and timelines. */
export async function renderHtml(report: Report): Promise<string> {
  const suites = [...groupBy(report.scenarios, ({ suite }) => suite)];
  const worstOf = ([, scenarios]: [string, ScenarioResult[]]): number => Math.min(WELL, ...scenarios.map(rankOf));
  const brokenFirst = suites.toSorted((a, b) => worstOf(a) - worstOf(b));

  const body = markup`${header(report)}
<main>
${toolbar(report, suites)}
${brokenFirst.map(([name, scenarios]) => suiteSection(report, name, scenarios))}
<p id="page:no-match" class="empty" hidden>No scenario matches.</p>
${invariantSection(report)}
${rightsSection(report)}
</main>
<footer>Keys: <kbd>/</kbd> search, <kbd>j</kbd> <kbd>k</kbd> next and previous, <kbd>Enter</kbd> open and close</footer>`;
  return await htmlPage({
    title: `${verdictLabel(report)}: ${countsOf(report)}`,
    styles: ["page.css", "rows.css", "timeline.css", "narrow.css"],
    scripts: ["timeline.js", "page.js", "theme.js"],
    body,
  });
}

function header(report: Report): Markup {
  const status = ({ passed: "passed", failed: "failed", "nothing-ran": "error", error: "error" } as const)[
    report.verdict
  ];
  const notice = baselineNotice(report);
  return markup`<header>
${masthead(report)}
<div class="verdict ${status}">
<h1>${icon(status)} ${verdictLabel(report)}</h1>
<p>${groundsOf(report)}</p>
${report.error?.trim().includes("\n") && markup`<pre>${report.error}</pre>`}
${notice && markup`<p class="remark">${notice}</p>`}
</div>
<dl class="facts">${factsOf(report).map(([label, value]) => markup`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>
${groupsOf(report).map(problemGroup)}
</header>`;
}

/** One line for each cause, with links to all that it explains. */
function problemGroup({ title, causes }: Group): Markup {
  const link = ({ id, kind, anchor }: Problem): Markup =>
    markup`<span>${anchor ? markup`<a href="#${anchor}">${id}</a>` : id}${kind !== "failed" && markup` <small>${kind}</small>`}</span> `;
  const lines = causes.map(
    (cause) => markup`<li><span class="ids">${[cause, ...cause.alike].map(link)}</span>
<span class="why">${firstLine(cause.text)}</span></li>`,
  );
  const count = causes.reduce((sum, { alike }) => sum + 1 + alike.length, 0);
  const tone = causes.some(({ gates, kind }) => gates && kind !== "error") ? "failed" : "error";
  return markup`<details class="problems ${tone}" open><summary><h2>${title} <small>${count}</small></h2></summary><ul>${lines}</ul></details>`;
}

function toolbar({ counts, scenarios }: Report, suites: [string, ScenarioResult[]][]): Markup {
  const flaky = scenarios.filter((scenario) => scenario.flaky).length;
  const chip = (value: string, label: Content, count: number): Markup =>
    markup`<button type="button" data-status="${value}" aria-pressed="${String(value === "")}">${label} <b>${count}</b></button>`;
  return markup`<search class="toolbar">
<input type="search" id="page:search" placeholder="Search ids, titles and reasons" aria-label="Search scenarios">
<select id="page:suite" aria-label="Suite"><option value="">All suites</option>${suites.map(([name]) => markup`<option>${name}</option>`)}</select>
<select id="page:level" aria-label="Level"><option value="">Both levels</option><option>must</option><option>should</option></select>
<select id="page:basis" aria-label="Basis"><option value="">Any basis</option>${bases.map((basis) => markup`<option>${basis}</option>`)}</select>
<div class="chips" role="group" aria-label="Status">
${chip("", "All", scenarios.length)}
${WORST_FIRST.filter((status) => counts[status] > 0).map((status) => chip(status, [icon(status), LABELS[status]], counts[status]))}
${flaky > 0 && chip("flaky", "Flaky", flaky)}
</div>
</search>`;
}

function suiteSection(report: Report, name: string, scenarios: ScenarioResult[]): Markup {
  const sorted = scenarios.toSorted((a, b) => rankOf(a) - rankOf(b));
  return markup`<section class="suite" data-suite="${name}">
<h2>${name} ${tally(scenarios)}</h2>
${sorted.map((scenario) => scenarioRow(report, scenario))}
</section>`;
}

function tally(items: { status: Status }[]): Markup {
  const parts = WORST_FIRST.map((status) => {
    const count = items.filter((item) => item.status === status).length;
    return count > 0 && markup`<span>${icon(status)}${count}</span>`;
  });
  return markup`<span class="tally">${parts}</span>`;
}

function invariantSection(report: Report): Content {
  if (report.invariants.length === 0) return undefined;
  return markup`<section id="section:invariants">
<h2>Invariants <small>checked in every scenario, and judged apart from it</small> ${tally(report.invariants)}</h2>
${report.invariants.map((invariant) => invariantRow(report, invariant))}
</section>`;
}

function rightsSection({ unusedRights }: Report): Content {
  if (!unusedRights) return undefined;
  const byResource = groupBy(unusedRights, (right) => right.slice(right.indexOf(" ") + 1));
  const rows = [...byResource].map(([resource, rights]) => {
    const verbs = rights.map((right) => right.split(" ", 1)[0]).join(", ");
    return markup`<div><dt>${resource}</dt><dd>${verbs}</dd></div>`;
  });
  return markup`<section id="section:rights">
<h2>Unused rights <small>${plural(unusedRights.length, "right")} granted to the operator and not used in this run</small></h2>
${rows.length > 0 && markup`<dl class="rights">${rows}</dl>`}
</section>`;
}
