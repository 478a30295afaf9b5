import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { attempt, failed, miss, record, withChecks } from "../../../test/support/sample-run.ts";
import { HAND_OVER } from "../../contract/features.ts";
import { readCatalogue } from "../../run/catalogue.ts";
import { scratchDir } from "../../util/scratch-dir.ts";
import { jsonSchemas } from "../../verdict/json-schemas.ts";
import { judge } from "../../verdict/judge.ts";
import { JOBS } from "./jobs.ts";
import { writeMatrix } from "./store.ts";
import { exitCodeOfMatrix, tableOf } from "./summary.ts";
import { formatMatrix } from "./terminal.ts";

const cell = (attempts, cli = "a", operator = "x", { drivesCli = true, ...fields } = {}) => ({
  ...{ cli, operator, reportDir: `cells/${cli}_${operator}`, drivesCli },
  results: judge(record(attempts, fields)),
});
const matrix = (cells) => ({ cells, startedAt: "2030-01-02T03:04:05.000Z", durationMs: 1 });
const summary = (attempts, fields) => tableOf(matrix([cell(attempts, "a", "x", fields)])).pairings[0];
const jobs = (attempts, fields) => summary(attempts, fields).jobs.map(({ status }) => status);

/** Where the one defect stands, in a matrix of the CLIs a and b and the operators x and y, if these pairings show it. */
function placesOf(failing, owner, { judges = ["cli", "operator", "operatorCli"], ...fields } = {}) {
  const cells = ["ax", "ay", "bx", "by"].map((pair) => {
    const outcome = failing.includes(pair) ? withChecks("s", miss("main", "no", { owner })) : attempt("s");
    return cell([{ ...outcome, judges }], pair[0], pair[1], fields);
  });
  const { clis, operators, pairings } = tableOf(matrix(cells));
  return [
    ...[...clis, ...operators].flatMap(({ subject, faults }) => faults.map(() => subject)),
    ...pairings.flatMap(({ cell, faults }) => faults.map(({ blame }) => `${cell.cli}${cell.operator}: ${blame}`)),
  ];
}

test.each([
  ["a CLI's own stands once, at its row", "ax ay", "cli", {}, ["a"]],
  ["an operator's own stands once, at its column", "ay by", "operator", {}, ["y"]],
  ["what another partner does not show is the pairing's", "ax", "cli", {}, ["ax: CLI"]],
  ["the func that the operator drives is the row's", "ax ay", "operatorCli", {}, ["a"]],
  ["the func that an image brings is the column's", "ax bx", "operatorCli", { drivesCli: false }, ["x"]],
  ["a fault that follows one subject is that subject's", "ay by", "pair", {}, ["y"]],
  [
    "a scenario without the CLI cannot blame it",
    "ax",
    "pair",
    { judges: ["operator", "operatorCli"], drivesCli: false },
    ["ax: operator"],
  ],
  ["only what nothing tells apart is either's", "ax", "pair", {}, ["ax: either"]],
])("%s", (_, failing, owner, fields, places) => {
  expect(placesOf(failing.split(" "), owner, fields)).toEqual(places);
});

test("a pairing whose jobs work is told so, although a subject has a defect of its own", () => {
  const table = tableOf(matrix([cell([attempt(JOBS.deploy), attempt(JOBS.rebuild), failed("other", "no")])]));
  expect(table.pairings[0]).toMatchObject({ label: "Works", faults: [] });
  expect(table.headline.label).toBe(
    "Pairings in which each job works: deploy 1 of 1, rebuild 1 of 1. The subjects have 1 defect of their own.",
  );
});

test.each([
  ["a failed rebuild", miss("main", "no"), "fails"],
  ["an outage after the rebuild", miss("it serves", "no", { harm: "outage" }), "fails"],
  ["a lesser miss after a good rebuild", miss("the format", "no", { harm: "cosmetic" }), "works"],
  ["a subject that never started", miss("main", "no", { kind: "not-started" }), "not-tested"],
  ["a stand-in's refusal", miss("main", "no", { owner: "stand-in", kind: "error" }), "not-tested"],
])("the hand-over after %s", (_, outcome, status) => {
  expect(jobs([withChecks(HAND_OVER, outcome)])).toEqual(["not-tested", status, "not-tested", "not-tested"]);
});

test("a cell names the jobs that fail, with the error of the step that failed", () => {
  const outcome = miss("main", "It is not Ready.", { buildError: "Error: unknown flag: --x" });
  const { label, jobs } = summary([withChecks(JOBS.rebuild, outcome), withChecks(JOBS["private images"], outcome)]);
  expect([label, jobs[2].why]).toEqual(["No rebuild or private images", "Error: unknown flag: --x"]);
  expect(summary([attempt(JOBS.rebuild), withChecks(HAND_OVER, outcome)]).label).toBe("Works, but no hand-over");
});

test("a cell tells a hand-over that is not offered, a missing feature and a run that did not finish", () => {
  const features = { present: ["operator:repository"], promised: [], disclaimed: [], unavailable: [] };
  expect(summary([attempt("a"), attempt(HAND_OVER, { status: "skipped" })], { features }).jobs[1]).toMatchObject({
    status: "not-offered",
    why: "It needs a CLI that creates Functions.",
  });
  expect(summary([attempt("a")], { features: { ...features, promised: ["cli:sync"] } }).notes).toEqual([
    expect.stringMatching(/^cli:sync: /),
  ]);
  expect(summary([], { error: "interrupted" })).toMatchObject({
    label: "No verdict",
    notes: ["The run did not finish: interrupted."],
  });
});

test("each job's scenario is in the catalogue", async () => {
  const ids = (await readCatalogue(process.env)).flatMap(({ id, replaces }) => [id, ...replaces]);
  expect(ids).toEqual(expect.arrayContaining(Object.values(JOBS)));
});

test.each([
  ["passed skipped", 0],
  ["passed failed", 1],
  ["skipped skipped", 2],
  ["failed error", 3],
])("cells that are %s exit with %i", (statuses, code) => {
  expect(exitCodeOfMatrix(matrix(statuses.split(" ").map((status) => cell([attempt("a", { status })]))))).toBe(code);
});

test("a path is shortened to its file name unless that is ambiguous", () => {
  const cells = ["old/func", "new/func", "bin/other"].map((cli) => cell([], cli));
  expect(tableOf(matrix(cells)).clis.map(({ label }) => label)).toEqual(["old/func", "new/func", "other"]);
});

test("names and reasons stay text in every format, and matrix.json fits its schema", async () => {
  const odd = '<img src=x> "|`[a](b)\u001b[2J\n::error::x';
  const table = matrix([{ ...cell([failed("a", odd)], odd, odd), reportDir: "cells/a_x" }]);
  const dir = await scratchDir();
  await writeMatrix(table, dir);
  const [html, markdown, json] = await Promise.all(
    ["html", "md", "json"].map((type) => readFile(join(dir, `matrix.${type}`), "utf8")),
  );

  expect(html).toContain("&lt;img src=x&gt; &quot;|");
  expect(html).not.toContain("<img");
  const rows = markdown.split("\n").filter((line) => line.startsWith("|"));
  expect(rows.map((row) => row.split(/(?<!\\)\|/).length)).toEqual([4, 4, 4]);
  expect(markdown.replace(/`` .*? ``/g, "")).not.toMatch(/<img|\[a]/);
  for (const sign of ["\u001b", "::error"]) expect(formatMatrix(table, false)).not.toContain(sign);

  const schema = z.fromJSONSchema(jsonSchemas()["matrix.schema.json"]);
  const cells = [{ cli: odd, operator: odd, verdict: "failed", reportDir: "cells/a_x" }];
  expect(schema.parse(JSON.parse(json))).toMatchObject({
    schemaVersion: 1,
    cells,
    clis: [{ defects: [{ blame: "CLI" }] }],
  });
  // As the first release wrote it.
  expect(schema.parse({ schemaVersion: 1, cells })).toEqual({ schemaVersion: 1, cells });
});
