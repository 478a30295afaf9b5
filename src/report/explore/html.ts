import { factList, htmlPage, masthead } from "../html-page.ts";
import { type Markup, markup } from "../markup.ts";
import {
  type Exploration,
  exitCodeOfExploration,
  type Finding,
  headlineOf,
  reachOf,
  remarkOn,
  type Section,
  sectionsOf,
} from "./exploration.ts";

const TONES = { 0: "passed", 1: "failed", 3: "error" };

export async function renderHtml(exploration: Exploration): Promise<string> {
  const headline = headlineOf(exploration);
  const errors = exploration.errors.map((error) => markup`<pre>${error}</pre>`);
  const body = markup`<header>
${masthead(exploration)}
<div class="verdict ${TONES[exitCodeOfExploration(exploration)]}"><h1>${headline}</h1>
<p>${reachOf(exploration)}</p></div>
</header>
<main>
${sectionsOf(exploration).map(section)}
${errors.length > 0 && markup`<section class="error"><h2>What could not be checked</h2>${errors}</section>`}
${factList(exploration.facts)}
</main>
<footer>Open a line for its shortest history. To play the same cases: <code>${exploration.again}</code></footer>`;
  return await htmlPage({ title: headline, styles: ["page.css", "review.css"], scripts: ["theme.js"], body });
}

function section({ title, tone, findings }: Section): Markup {
  return markup`<section class="${tone}"><h2>${title} <small>${findings.length}</small></h2>
${findings.map(row)}</section>\n`;
}

function row(finding: Finding): Markup {
  const part = (title: string, text: string | undefined): Markup | false =>
    Boolean(text) && markup`<p class="quiet">${title}</p><pre>${text}</pre>`;
  return markup`<details><summary>${finding.summary} <small>${remarkOn(finding)}</small></summary>
${part("What went wrong", finding.reason)}${part("As a scenario", finding.scenario)}
${part("As commands", finding.steps.join("\n"))}</details>\n`;
}
