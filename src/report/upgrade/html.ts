import type { Upgrade, UpgradeDefect } from "../../verdict/upgrade-schema.ts";
import { factList, htmlPage, masthead } from "../html-page.ts";
import { icon } from "../html-rows.ts";
import { type Content, type Markup, markup } from "../markup.ts";
import {
  clusterSentence,
  detailsOf,
  namesOf,
  ownerOf,
  pairRows,
  rollbackWord,
  type Section,
  sectionsOf,
  TONES,
  verdictWord,
  type Way,
  waysOf,
} from "./wording.ts";

const TRIAL = "trial/report.html";
const ROLLBACK_TONES = { works: "passed", fails: "failed", "not-tried": "skipped" } as const;

export async function renderHtml(upgrade: Upgrade): Promise<string> {
  const { verdict, summary, error, cluster, notTried, functions, environment, rollback } = upgrade;
  const pairs = factList(
    pairRows(upgrade).map(([label, from, to]) => [label, [from, from !== to && markup` → <b>${to}</b>`]]),
  );
  const ways = waysOf(upgrade);
  const back = ROLLBACK_TONES[rollback.verdict];
  const dropped = cluster?.dropped.map(
    ({ field, functions }) => markup`<li><code>${field}</code> ${namesOf(functions)}</li>`,
  );
  const body = markup`<header>
${masthead(upgrade)}
<div class="verdict ${TONES[verdict]}"><h1>${icon(TONES[verdict])} ${summary}</h1>
${error && markup`<p class="remark">${error}</p>`}</div>
${pairs}
</header>
<main>
${
  ways.length > 0 &&
  markup`<ul class="ways">${ways.map(way)}
<li class="${back}"><h2>Rollback: ${rollbackWord(upgrade)}</h2><ol class="legs"><li class="leg ${back}">${icon(back)} Today's pair again</li></ol></li></ul>`
}
${sectionsOf(upgrade).map((each) => section(each, upgrade))}
${
  cluster &&
  markup`<section><h2>Your cluster</h2><p><code>${cluster.context}</code> ${clusterSentence(cluster)}</p>
<ul class="notes">${dropped}</ul></section>`
}
${notTried.length > 0 && markup`<section><h2>Not tried</h2><ul class="notes">${notTried.map((text) => markup`<li>${text}</li>`)}</ul></section>`}
</main>
<footer>Tried on ${environment}${functions.length > 0 && ` with the functions ${functions.join(", ")}`}.
<a href="${TRIAL}">Each one's timeline</a></footer>`;
  return await htmlPage({ title: summary, styles: ["page.css", "upgrade.css"], scripts: ["theme.js"], body });
}

function way({ label, verdict, legs }: Way): Markup {
  const steps = legs.map(({ label, status }) => markup`<li class="leg ${status}">${icon(status)} ${label}</li>`);
  return markup`<li class="${TONES[verdict]}"><h2>${label}: ${verdictWord(verdict)}</h2><ol class="legs">${steps}</ol></li>`;
}

function section({ title, tone, defects, isDetailed }: Section, upgrade: Upgrade): Markup {
  const entry = (defect: UpgradeDefect): Markup => {
    const { harm, title, workaround, link, scenario } = defect;
    const rows: [string, Content][] = detailsOf(defect, upgrade);
    if (workaround) rows.push(["Workaround", withCode(workaround)]);
    return markup`<li><span class="harm">${harm}</span><div>
<h3>${title}</h3> <small>${ownerOf(defect)}${scenario && markup` · <a href="${TRIAL}#${scenario}">timeline</a>`}${link && markup` · <a href="${link}">issue</a>`}</small>
${isDetailed && markup`<dl>${rows.map(([label, text]) => markup`<dt>${label}</dt><dd>${text}</dd>`)}</dl>`}
</div></li>\n`;
  };
  return markup`<section class="${tone}"><h2>${title}</h2><ul class="defects">${defects.map(entry)}</ul></section>\n`;
}

function withCode(text: string): Content {
  return text.split("`").map((part, index) => (index % 2 === 1 ? markup`<code>${part}</code>` : part));
}
