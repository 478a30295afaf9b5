// The shipped baselines and the tables of docs/upstream.md, from fixtures/defects and upstream-runs.yaml.

import { readFile } from "node:fs/promises";
import { groupBy, sortBy, uniq, xor } from "es-toolkit";
import { Document, visit } from "yaml";
import * as z from "zod";
import { harms } from "../src/contract/requirement.ts";
import { listedDefects } from "../src/report/defect-list.ts";
import { escaped } from "../src/report/markdown.ts";
import { readSettings } from "../src/util/input-file.ts";
import { packagePath } from "../src/util/package-root.ts";
import type { BaselineEntry } from "../src/verdict/baseline-schema.ts";
import { identityOf } from "../src/verdict/baseline-update.ts";
import type { ListedDefect, Sign } from "../src/verdict/listed-defect.ts";

const count = z.int().nonnegative();
const runSchema = z.strictObject({
  id: z.string(),
  baseline: z.string(),
  /** The versions of upstream's programs. The reference stood in for one that is absent. */
  func: z.string().optional(),
  operator: z.string().optional(),
  scenarios: z.string(),
  counts: z.strictObject({ passed: count, failed: count, skipped: count }),
  features: z.strictObject({ present: z.array(z.string()), lacking: z.array(z.string()) }),
});
type Run = z.infer<typeof runSchema>;

const PAGE = "docs/upstream.md";
const PROGRAMS = { "knative/func": "func", "functions-dev/func-operator": "operator" } as const;

export async function readRuns(): Promise<Run[]> {
  return await readSettings(packagePath("hack", "upstream-runs.yaml"), z.array(runSchema));
}

/** The text of each file, by its path in the package. */
export async function upstreamFiles(runs: Run[]): Promise<Record<string, string>> {
  const tables: Record<string, string> = { runs: runTable(runs), defects: defectTables() };
  const page = (await readFile(packagePath(PAGE), "utf8")).replace(
    /(<!-- make docs: (\w+) -->\n).*?(<!-- end -->)/gs,
    (_, start: string, name: string, end: string) => `${start}\n${tables[name]}\n\n${end}`,
  );
  return { [PAGE]: page, ...Object.fromEntries(runs.map((run) => [baselinePath(run), baselineOf(run)])) };
}

/** What the defects' files say and cannot be so. `ids` are those of the scenarios. */
export function defectProblems(runs: Run[], ids: string[]): string[] {
  const signs = listedDefects().flatMap((defect) => defect.shows.map((sign) => entryOf(defect, sign)));
  const twice = Object.values(groupBy(signs, (entry) => `${identityOf(entry)}${entry.seenIn}`)).filter(
    (same) => same.length > 1,
  );
  const problems = listedDefects().flatMap(({ id, repository, shows, seenWith, seenWithout }) => {
    const named = uniq(shows.flatMap((sign) => sign.runs));
    const versions = runs.flatMap((run) => (named.includes(run.id) && run[PROGRAMS[repository]]) || []);
    const scenarios = uniq(shows.flatMap((sign) => ("check" in sign ? sign.scenario : sign.seenIn)));
    return [
      ...named.filter((name) => !runs.some((run) => run.id === name)).map((name) => `there is no run ${name}`),
      ...scenarios.filter((scenario) => !ids.includes(scenario)).map((scenario) => `there is no scenario ${scenario}`),
      ...(xor(seenWith, versions).length > 0 ? [`its runs were with ${uniq(versions)}, and not ${seenWith}`] : []),
      ...seenWithout.filter((version) => seenWith.includes(version)).map((version) => `${version} is in both lists`),
    ].map((problem) => `fixtures/defects/${id}.yaml: ${problem}.`);
  });
  return [...problems, ...twice.map((same) => `One failure is listed twice: ${same.map(({ note }) => note)}.`)];
}

function baselinePath({ baseline }: Run): string {
  return `fixtures/baselines/${baseline}`;
}

function entryOf({ id, link }: ListedDefect, sign: Sign): BaselineEntry {
  const { signature, intermittent } = sign;
  const what =
    "check" in sign
      ? { id: sign.scenario, check: sign.check, signature }
      : { id: sign.invariant, place: sign.place, signature, seenIn: sign.seenIn };
  return { ...what, link, note: id, intermittent };
}

function baselineOf(run: Run): string {
  const entries = listedDefects().flatMap((defect) =>
    defect.shows.filter(({ runs }) => runs.includes(run.id)).map((sign) => entryOf(defect, sign)),
  );
  const sorted = sortBy(entries, [identityOf]);
  const document = new Document(
    {
      schemaVersion: 2,
      signatureVersion: 3,
      features: run.features,
      scenarios: sorted.filter(({ check }) => check),
      invariants: sorted.filter(({ place }) => place),
    },
    { aliasDuplicateObjects: false },
  );
  visit(document, {
    Seq: (_, list, path) => {
      list.flow = path.length > 5;
    },
  });
  document.commentBefore = [
    ` Known failures on embedded of ${subjectsOf(run)}, in ${run.scenarios}. ${PAGE} says how they were built.`,
    ...(run.func
      ? [" func-util was built from the same source as func, and not taken from the func-utils image."]
      : []),
    " `make docs` writes this file from fixtures/defects. Each note is the id of a defect there.",
  ].join("\n");
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

function subjectsOf({ func, operator }: Run): string {
  return [func ? `func ${func}` : "func-ref", operator && `func-operator ${operator}`].filter(Boolean).join(" with ");
}

function table(heads: string[], rows: (string | number)[][]): string {
  return [heads, heads.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function runTable(runs: Run[]): string {
  const rows = runs.map((run) => {
    const { passed, failed, skipped } = run.counts;
    const defects = listedDefects().filter(({ shows }) => shows.some((sign) => sign.runs.includes(run.id)));
    const subjects = `[${subjectsOf(run)}](../${baselinePath(run)})`;
    return [subjects, run.scenarios, passed, failed, skipped, defects.length];
  });
  return table(["Baseline", "Run in", "Passed", "Failed", "Skipped", "Defects in it"], rows);
}

function defectTables(): string {
  const sections = Object.keys(PROGRAMS).map((repository) => {
    const own = listedDefects().filter((defect) => defect.repository === repository);
    const rows = sortBy(own, [({ harm }) => harms.indexOf(harm)]).map(({ id, link, ...defect }) => [
      defect.harm,
      `[\`${id}\`](../fixtures/defects/${id}.yaml)`,
      escaped(defect.title) + (link ? ` ([link](${link}))` : ""),
      defect.seenWith.join(", "),
      defect.seenWithout.join(", "),
      defect.shownByFix ? "yes" : "",
    ]);
    const heads = ["Harm", "Defect", "What happens", "Seen with", "Not with", "Shown by a fix"];
    return `### ${repository}\n\n${table(heads, rows)}`;
  });
  return sections.join("\n\n");
}
