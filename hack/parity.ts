import { readFile } from "node:fs/promises";
import { parse } from "yaml";
import { z } from "zod";
import { packagePath } from "../src/util/package-root.ts";

// Maps upstream's own tests to the scenarios that assert the same.

const suitesSchema = z.array(
  z.strictObject({
    title: z.string(),
    /** Where the list was read. */
    source: z.string(),
    /** By test: what no scenario asserts of it, or nothing. */
    tests: z.record(z.string(), z.string().min(1).nullable()),
  }),
);
export type UpstreamSuite = z.infer<typeof suitesSchema>[number];

export interface Matching {
  id: string;
  upstreamTests: string[];
}

const FILE = "fixtures/upstream-tests.yaml";
const marks = ["covered", "partly", "not"] as const;

interface Row {
  test: string;
  ids: string[];
  missing: string | null;
  mark: (typeof marks)[number];
}

export async function readUpstreamSuites(): Promise<UpstreamSuite[]> {
  return suitesSchema.parse(parse(await readFile(packagePath(FILE), "utf8")));
}

function rowsOf({ tests }: UpstreamSuite, scenarios: Matching[]): Row[] {
  return Object.entries(tests).map(([test, missing]) => {
    const ids = scenarios.filter(({ upstreamTests }) => upstreamTests.includes(test)).map(({ id }) => id);
    return { test, ids, missing, mark: ids.length === 0 ? "not" : missing ? "partly" : "covered" };
  });
}

/** A test without a scenario needs a reason, and a scenario may name only tests that are listed. */
export function parityGaps(suites: UpstreamSuite[], scenarios: Matching[]): string[] {
  const rows = suites.flatMap((suite) => rowsOf(suite, scenarios));
  const unexplained = rows
    .filter(({ mark, missing }) => mark === "not" && !missing)
    .map(({ test }) => `No scenario names "${test}", and ${FILE} does not say what is missing.`);
  const unknown = scenarios.flatMap(({ id, upstreamTests }) =>
    upstreamTests
      .filter((name) => !rows.some(({ test }) => test === name))
      .map((name) => `${id} names the test "${name}", which is not in ${FILE}.`),
  );
  return [...unexplained, ...unknown];
}

export function parityPage(suites: UpstreamSuite[], scenarios: Matching[]): string {
  const tables = suites.map((suite) => ({ ...suite, rows: rowsOf(suite, scenarios) }));
  const line = (cells: unknown[]): string => `| ${cells.join(" | ")} |\n`;
  const table = (head: string[], rows: unknown[][]): string =>
    [head, head.map(() => "---"), ...rows].map(line).join("");
  const counts = (rows: Row[]): number[] => marks.map((wanted) => rows.filter(({ mark }) => mark === wanted).length);
  const cells = ({ test, ids, mark, missing }: Row): string[] => [
    `\`${test}\``,
    mark,
    ids.map((id) => `\`${id}\``).join(", "),
    missing?.replaceAll("|", "\\|") ?? "",
  ];
  const all = tables.flatMap(({ rows }) => rows);
  const [covered, partly, not] = counts(all);
  const summary = tables.map(({ title, rows }) => [title, rows.length, ...counts(rows)]);
  const sections = tables.map(
    ({ title, source, rows }) =>
      `## ${title}\n\nRead from ${source}.\n\n${table(["Test", "Mark", "Scenarios", "What is missing"], rows.map(cells))}`,
  );
  return `# Upstream's own tests

Of upstream's ${all.length} tests that need a cluster, an engine or a built CLI, the [scenarios](scenarios.md) cover ${covered}, cover ${partly} partly and
lack ${not}. Use this page to decide which of those tests you still need.

A test is **covered** if scenarios assert the same behaviour. Where it is about building, the runtime and the builder must
match too. The marks are model-labelled from the tests' source. They do not say whether upstream [passes](upstream.md).

\`make docs\` writes this page from \`${FILE}\` and each scenario's \`upstreamTests\`.

${table(["Suite", "Tests", "Covered", "Partly", "Not"], summary)}
${sections.join("\n")}`;
}
