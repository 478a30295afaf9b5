import { upperFirst } from "es-toolkit";
import { plural } from "../../util/text.ts";
import type { Job } from "../../verdict/matrix-schema.ts";
import { factList, htmlPage, masthead } from "../html-page.ts";
import { icon } from "../html-rows.ts";
import { type Content, type Markup, markup } from "../markup.ts";
import { commonFactsOf, type Fault, type Heading, JOB_MARKS, type Matrix, type Summary, tableOf } from "./summary.ts";

const MOST_SHOWN = 3;

export async function renderHtml(matrix: Matrix): Promise<string> {
  const { headline, clis, operators, pairings } = tableOf(matrix);
  const row = (cli: Heading): Markup =>
    markup`<tr><th scope="row" title="${cli.subject}">${subject(cli)}</th>${pairings.filter((each) => each.cli === cli).map(card)}</tr>\n`;
  const columns = operators.map((each) => markup`<th scope="col" title="${each.subject}">${subject(each)}</th>`);
  const body = markup`<header>
${masthead(matrix)}
<h1>Which func works with which operator?</h1>
<p class="lead">${headline.label}</p>
</header>
<main>
<div class="scroller"><table>
<thead><tr><td class="axes"><span>Operator →</span><span>CLI ↓</span></td>${columns}</tr></thead>
<tbody>
${clis.map(row)}</tbody>
</table></div>
${factList(commonFactsOf(matrix))}
</main>
<footer>In the <b>hand-over</b>, the CLI deploys a function and the operator rebuilds it with the Secret that the CLI left.
A subject's own defects stand under its name, and a cell has only what is wrong in that pairing.</footer>`;
  return await htmlPage({ title: headline.label, styles: ["page.css", "matrix.css"], scripts: ["theme.js"], body });
}

function subject({ label, version, faults }: Heading): Markup {
  const count = faults.length > 0 ? `${plural(faults.length, "defect")} of its own` : "No defect of its own was found";
  return markup`${label} <small class="version">${version}</small><p class="count">${count}</p>${faultList(faults, false)}`;
}

function card({ cell, operator, tone, label, jobs, faults, notes }: Summary): Markup {
  const report = `${cell.reportDir}/report.html`;
  const job = ({ name, status, scenario, why }: Job): Markup => {
    const { tone, label } = JOB_MARKS[status];
    const text = `${upperFirst(name)}: ${label}`;
    return markup`<li class="${tone}">${icon(tone)} ${scenario ? markup`<a href="${report}#${scenario}">${text}</a>` : markup`<span>${text}</span>`}
${why && markup`<small class="why" title="${why}">${why}</small>`}</li>`;
  };
  return markup`<td class="cell ${tone}">
<p class="column">with ${operator.label} <small>${operator.version}</small></p>
<a class="outcome" href="${report}">${icon(tone)} <strong>${label}</strong></a>
<div class="detail">
<ul class="jobs">${jobs.map(job)}</ul>
${notes.slice(0, MOST_SHOWN).map((note) => markup`<p class="note">${note}</p>`)}
${faults.length > 0 && markup`<div><p class="count">Only in this pairing</p>${faultList(faults, true)}</div>`}
</div>
</td>`;
}

function faultList(faults: Fault[], withBlame: boolean): Content {
  const item = ({ title, harm, blame, marks, href }: Fault): Markup =>
    markup`<li class="why"><span class="tag">${[harm, ...(withBlame ? [blame] : []), ...marks].join(" · ")}</span> <a href="${href}" title="${title}">${title}</a></li>`;
  const list = (some: Fault[]): Markup => markup`<ul class="faults">${some.map(item)}</ul>`;
  const rest = faults.slice(MOST_SHOWN);
  return [
    faults.length > 0 && list(faults.slice(0, MOST_SHOWN)),
    rest.length > 0 && markup`<details class="more"><summary>${rest.length} more</summary>${list(rest)}</details>`,
  ];
}
