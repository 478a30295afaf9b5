import { plural } from "../../util/text.ts";
import type { Status } from "../../verdict/schema.ts";
import { htmlPage, masthead } from "../html-page.ts";
import { icon } from "../html-rows.ts";
import { type Content, type Markup, markup } from "../markup.ts";
import {
  type Cell,
  commonFactsOf,
  describeCounts,
  type Heading,
  headingsOf,
  headlineOf,
  type Matrix,
  type Reason,
  type Summary,
  summarize,
} from "./summary.ts";

const MOST_REASONS = 2;
const IN_A_BAR: Status[] = ["passed", "known-failure", "failed", "error", "skipped"];

export async function renderHtml(matrix: Matrix): Promise<string> {
  const [clis, operators] = [headingsOf(matrix, "cli"), headingsOf(matrix, "operator")];
  const { label } = headlineOf(matrix);
  const row = (cli: Heading): Markup => {
    const cells = matrix.cells.filter((cell) => cell.cli === cli.subject);
    return markup`<tr>${heading(cli, "row")}${cells.map((cell, column) => card(cell, operators[column]))}</tr>\n`;
  };
  const facts = commonFactsOf(matrix).map(([name, value]) => markup`<div><dt>${name}</dt><dd>${value}</dd></div>`);
  const body = markup`<header>
${masthead(matrix)}
<h1>Which func works with which operator?</h1>
<p class="lead">${label}.</p>
</header>
<main>
<div class="scroller"><table>
<thead><tr><td class="axes"><span>Operator →</span><span>CLI ↓</span></td>${operators.map((operator) => heading(operator, "col"))}</tr></thead>
<tbody>
${clis.map(row)}</tbody>
</table></div>
<dl class="facts">${facts}</dl>
</main>
<footer>In the <b>hand-over</b>, the CLI deploys a function and the operator rebuilds it with the Secret that the CLI left.
<b>Together</b> counts the scenarios that judge both subjects, and <b>CLI</b> and <b>Operator</b> those that judge one.
A <b>partial</b> run skipped some, as when a subject lacks a feature.</footer>`;
  return await htmlPage({ title: label, styles: ["page.css", "matrix.css"], scripts: ["theme.js"], body });
}

function heading({ subject, label, version }: Heading, scope: "row" | "col"): Markup {
  return markup`<th scope="${scope}" title="${subject}">${label} <small>${version}</small></th>`;
}

function card({ results, reportDir }: Cell, operator: Heading | undefined): Markup {
  const { tone, label, partial, handOver, notes, tallies, reasons } = summarize(results);
  const report = (anchor?: string): string => `${reportDir}/report.html${anchor ? `#${anchor}` : ""}`;
  const reason = ({ id, blame, text, advice, alike, anchor }: Reason): Markup =>
    markup`<li><span class="blame">${blame}${advice && " · advice"}</span> <a href="${report(anchor)}">${id}</a>
${alike > 0 && markup`<small>+${alike} alike</small>`}<span class="why" title="${text}">${text}</span></li>`;
  const more = reasons.length - MOST_REASONS;
  return markup`<td class="cell ${tone}">
<p class="column">with ${operator?.label} <small>${operator?.version}</small></p>
<a class="outcome" href="${report()}">${icon(tone)} <strong>${label}</strong> ${partial && markup`<span class="partial">partial</span>`}</a>
<div class="detail">
<p class="hand-over ${handOver.tone}">${icon(handOver.tone)}
${handOver.anchor ? markup`<a href="${report(handOver.anchor)}">${handOver.label}</a>` : markup`<span>${handOver.label}</span>`}
${handOver.why && markup`<small>${handOver.why}</small>`}</p>
${notes.map((note) => markup`<p class="note">${note}</p>`)}
${tallies.length > 0 && markup`<dl class="tallies">${tallies.map(tally)}</dl>`}
${reasons.length > 0 && markup`<ul class="reasons">${reasons.slice(0, MOST_REASONS).map(reason)}</ul>`}
${more > 0 && markup`<a class="more" href="${report()}">${plural(more, "more cause")}</a>`}
</div>
</td>`;
}

/** A picture, since the page's policy allows no inline style for the widths. */
function tally({ label, counts }: Summary["tallies"][number]): Markup {
  let total = 0;
  const parts: Content[] = IN_A_BAR.map((status) => {
    total += counts[status];
    return (
      counts[status] > 0 &&
      markup`<rect class="${status}" x="${total - counts[status]}" width="${counts[status]}" height="1"/>`
    );
  });
  const words = describeCounts(counts);
  const ran = total - counts.skipped;
  return markup`<dt>${label}</dt><dd title="${words}"><svg viewBox="0 0 ${total} 1" preserveAspectRatio="none" role="img" aria-label="${words}">${parts}</svg>
<span>${ran > 0 ? `${counts.passed} of ${ran}` : "skipped"}</span></dd>`;
}
