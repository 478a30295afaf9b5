import { groupBy, partition, sortBy, uniq } from "es-toolkit";
import { bases } from "../contract/requirement.ts";
import { firstLine, plural } from "../util/text.ts";
import type { Defect } from "../verdict/defects.ts";
import { isScenario } from "../verdict/failures.ts";
import type { Results, ScenarioResult, Status } from "../verdict/schema.ts";
import { defectsIn } from "./defect-list.ts";
import { marksOf, ownerOf, tallyOf } from "./defects.ts";
import { faultsOf, rankOfHarm, tagsOf, textOf } from "./faults.ts";
import { factList, htmlPage, masthead } from "./html-page.ts";
import { icon, invariantRow, LABELS, type Page, scenarioRow } from "./html-rows.ts";
import { violationsByScenario } from "./issue.ts";
import { type Content, type Markup, markup } from "./markup.ts";
import { type Cause, type Group, groupsOf, isFileable, type Problem } from "./problems.ts";
import type { Timelines } from "./timelines.ts";
import { baselineNotice, checkCountsOf, countsOf, factsOf, groundsOf, verdictLabel } from "./wording.ts";

const WORST_FIRST: Status[] = ["failed", "error", "known-failure", "passed", "skipped"];
const WELL = WORST_FIRST.indexOf("known-failure") * 100;

/** The worst first. Among failures, those that break the contract, by their harm. */
function rankOf(scenario: ScenarioResult): number {
  const { status, basis } = scenario;
  const among = status === "failed" ? (basis === "advice" ? 10 : 0) + rankOfHarm(faultsOf(scenario)[0]?.harm) : 0;
  return WORST_FIRST.indexOf(status) * 100 + among;
}

/** One page that needs no server and no network. Without scripts it lacks only filters and timelines. */
export async function renderHtml(
  report: Results,
  { timelines = new Map(), dir }: { timelines?: Timelines; dir?: string } = {},
): Promise<string> {
  const page = { report, timelines, violated: violationsByScenario(report) };
  const suites = Object.entries(groupBy(report.scenarios, ({ suite }) => suite));
  const brokenFirst = sortBy(suites, [([, scenarios]) => Math.min(WELL, ...new Set(scenarios.map(rankOf)))]);

  const body = markup`${header(report, dir)}
<main>
${toolbar(report, suites)}
${brokenFirst.map(([name, scenarios]) => suiteSection(page, name, scenarios))}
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

function header(report: Results, dir?: string): Markup {
  const status = ({ passed: "passed", failed: "failed", "nothing-ran": "error", error: "error" } as const)[
    report.verdict
  ];
  const notice = baselineNotice(report, dir);
  return markup`<header>
${masthead(report)}
<div class="verdict ${status}">
<h1>${icon(status)} ${verdictLabel(report)}</h1>
<p>${groundsOf(report)}</p>
<p class="quiet">${checkCountsOf(report)}</p>
${report.error?.trim().includes("\n") && markup`<pre>${report.error}</pre>`}
${notice && markup`<pre class="remark">${notice}</pre>`}
</div>
${factList(factsOf(report))}
${defectGroups(defectsIn(report))}
${groupsOf(report).map(problemGroup)}
</header>`;
}

/** What the baseline excuses is folded away, under what it does not. */
function defectGroups(defects: Defect[]): Content {
  const [excused, open] = partition(defects, (defect) => defect.excused);
  const tone = open.some(({ gates }) => gates) ? "failed" : "error";
  const list = (some: Defect[]): Markup => markup`<ul>${some.map(defectLine)}</ul>`;
  return [
    open.length > 0 &&
      markup`<details class="problems ${tone}" open><summary><h2>${tallyOf(defects)}</h2></summary>${list(open)}</details>`,
    excused.length > 0 &&
      markup`<details class="problems known-failure"><summary><h2>Defects that the baseline excuses <small>${excused.length}</small></h2></summary>${list(excused)}</details>`,
  ];
}

function defectLine(defect: Defect): Markup {
  const { id, title, harm, symptoms, listed } = defect;
  const links = uniq(symptoms.map(({ item }) => item)).map(
    (item) => markup`<a href="#${isScenario(item) ? item.id : `invariant:${item.id}`}">${item.id}</a> `,
  );
  const about =
    listed &&
    markup`<small>${listed.repository}, ${listed.place}. ${listed.cure} ${listed.link && markup`<a href="${listed.link}" rel="noreferrer">${listed.link}</a>`}</small>`;
  return markup`<li><span><b>${id}</b><br><small>${[harm, ownerOf(defect), ...marksOf(defect)].join(" · ")}</small></span>
<span class="whys"><span class="why">${title}</span>${about}<span class="ids">${links}</span></span></li>`;
}

/** One line for each problem that is no defect. */
function problemGroup({ title, causes: all }: Group): Content {
  const causes = all.filter((cause) => !isFileable(cause));
  if (causes.length === 0) return undefined;
  const link = ({ id, anchor }: Problem): Markup =>
    markup`<span>${anchor ? markup`<a href="#${anchor}">${id}</a>` : id}</span> `;
  const why = ({ faults, text }: Cause): Markup[] =>
    faults.length === 0
      ? [markup`<span class="why">${firstLine(text)}</span>`]
      : faults.map(
          (fault) =>
            markup`<span class="why"><b>${fault.name}</b> <small>${tagsOf(fault)}</small><br>${firstLine(textOf(fault))}</span>`,
        );
  const lines = causes.map(
    (cause) => markup`<li><span class="ids">${[cause, ...cause.alike].map(link)}</span>
<span class="whys">${why(cause)}</span></li>`,
  );
  const count = causes.reduce((sum, { alike }) => sum + 1 + alike.length, 0);
  const tone = causes.some(({ gates, kind }) => gates && kind !== "error") ? "failed" : "error";
  return markup`<details class="problems ${tone}" open><summary><h2>${title} <small>${count}</small></h2></summary><ul>${lines}</ul></details>`;
}

function toolbar({ counts, scenarios }: Results, suites: [string, ScenarioResult[]][]): Markup {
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

function suiteSection(page: Page, name: string, scenarios: ScenarioResult[]): Markup {
  const sorted = sortBy(scenarios, [rankOf]);
  return markup`<section class="suite" data-suite="${name}">
<h2>${name} ${tally(scenarios)}</h2>
${sorted.map((scenario) => scenarioRow(page, scenario))}
</section>`;
}

function tally(items: { status: Status }[]): Markup {
  const parts = WORST_FIRST.map((status) => {
    const count = items.filter((item) => item.status === status).length;
    return count > 0 && markup`<span>${icon(status)}${count}</span>`;
  });
  return markup`<span class="tally">${parts}</span>`;
}

function invariantSection(report: Results): Content {
  if (report.invariants.length === 0) return undefined;
  return markup`<section id="section:invariants">
<h2>Invariants <small>checked in every scenario, and judged apart from it</small> ${tally(report.invariants)}</h2>
${report.invariants.map((invariant) => invariantRow(report, invariant))}
</section>`;
}

function rightsSection({ unusedRights }: Results): Content {
  if (!unusedRights) return undefined;
  const byResource = groupBy(unusedRights, (right) => right.slice(right.indexOf(" ") + 1));
  const rows = Object.entries(byResource).map(([resource, rights]) => {
    const verbs = rights.map((right) => right.split(" ", 1)[0]).join(", ");
    return markup`<div><dt>${resource}</dt><dd>${verbs}</dd></div>`;
  });
  return markup`<section id="section:rights">
<h2>Unused rights <small>${plural(unusedRights.length, "right")} granted to the operator and not used in this run</small></h2>
${rows.length > 0 && markup`<dl class="rights">${rows}</dl>`}
</section>`;
}
