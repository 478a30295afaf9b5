import { factList, htmlPage, masthead } from "../html-page.ts";
import { type Markup, markup } from "../markup.ts";
import type { Example, Finding, Review } from "./review.ts";
import { diffLinesOf, headlineOf, lineOf, remarksOf, type Section, sectionsOf } from "./wording.ts";

const TONES = { same: "passed", changed: "error", regressed: "failed", error: "error" };

export async function renderHtml(review: Review): Promise<string> {
  const headline = headlineOf(review);
  const untested = review.untested.map(({ file, lines }) => markup`<li><code>${file}</code>: ${lines}</li>`);
  const body = markup`<header>
${masthead(review)}
<div class="verdict ${TONES[review.verdict]}"><h1>${headline}</h1>
${remarksOf(review).map((remark) => markup`<p>${remark}</p>`)}</div>
</header>
<main>
${sectionsOf(review).map(section)}
${untested.length > 0 && markup`<section class="error"><h2>Changed lines that no scenario reaches</h2><ul>${untested}</ul></section>`}
${factList(review.facts)}
</main>
<footer>Open a line for its before and after. An arrow joins the values that a field had in turn.</footer>`;
  return await htmlPage({ title: headline, styles: ["page.css", "review.css"], scripts: ["theme.js"], body });
}

function section({ title, tone, findings }: Section): Markup {
  return markup`<section class="${tone}"><h2>${title} <small>${findings.length}</small></h2>
${findings.map(row)}</section>\n`;
}

function row(finding: Finding): Markup {
  const line = lineOf(finding).map((word) => (typeof word === "string" ? word : markup`<code>${word.code}</code>`));
  const links = finding.scenarios.map((id) => markup`<a href="report.html#${id}">${id}</a>`);
  return markup`<details><summary>${line} ${finding.harm && markup`<small>${finding.harm}</small>`}</summary>
${finding.examples.map(diff)}<p class="ids">${links}</p></details>\n`;
}

function diff(example: Example): Markup {
  const lines = diffLinesOf(example).map(({ sign, text }) =>
    sign === "-" ? markup`<del>- ${text}</del>` : markup`<ins>+ ${text}</ins>`,
  );
  return markup`<p class="quiet">${example.scenario}: ${example.where}</p><pre>${lines}</pre>`;
}
