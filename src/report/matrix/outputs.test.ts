import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { attempt, failed, record } from "../../../test/support/sample-run.ts";
import { packagePath } from "../../util/package-root.ts";
import { scratchDir } from "../../util/scratch-dir.ts";
import { judge } from "../../verdict/judge.ts";
import { writeMatrix } from "./store.ts";
import { exitCodeOfMatrix, headingsOf, summarize } from "./summary.ts";
import { formatMatrix } from "./terminal.ts";

const HAND_OVER = { suite: "secrets", judges: ["cli", "operator", "operatorCli"] };
const REBUILD = { judges: ["operator", "operatorCli"] };
const summary = (attempts, fields) => summarize(judge(record(attempts, fields)));
const cell = (attempts, cli = "a", operator = "x") => ({
  cli,
  operator,
  reportDir: "cells/a_x",
  results: judge(record(attempts)),
});
const matrix = (cells) => ({ cells, startedAt: "2030-01-02T03:04:05.000Z", durationMs: 1 });

test("the reasons start with the hand-over, end with advice, and say whose fault each is", () => {
  const long = "the same long cause, in two scenarios";
  const { reasons, label, handOver } = summary([
    failed("advised", "one", { basis: "advice" }),
    failed("of-cli", "two", { basis: "documented" }),
    failed("rebuild", "three", REBUILD),
    failed("rebuild-too", long, REBUILD),
    failed("of-operator", long, { judges: ["operator"] }),
    failed("handover", "four", HAND_OVER),
  ]);
  expect(reasons.map(({ id, blame, alike }) => `${id} ${blame} ${alike}`)).toEqual([
    "handover either 0",
    "rebuild either 0",
    "rebuild-too operator 1",
    "of-cli CLI 0",
    "advised CLI 0",
  ]);
  expect([label, handOver.label]).toEqual(["Failed", "Hand-over fails"]);
});

test("a missing feature is the subject's fault only if the run could exercise it", () => {
  const features = { present: [], promised: [], disclaimed: [], unavailable: ["cli:remote-build"] };
  const { reasons } = summarize(
    judge(record([attempt("a")], { features }), { require: ["cli:remote-build", "cli:sync"] }),
  );
  expect(reasons.map(({ id, blame }) => `${id} ${blame}`)).toEqual(["cli:remote-build environment", "cli:sync CLI"]);
});

test.each([
  ["The CLI did not start", "CLI"],
  ["The operator's CLI did not start", "CLI"],
  ["The operator exited with 2", "operator"],
])("%s is the fault of the %s", (reason, blame) => {
  expect(summary([failed("a", reason, HAND_OVER)]).reasons).toMatchObject([{ blame }]);
});

test("a cell gives the subject's own error, without the chain that leads to it", () => {
  const reason = "Function hello did not reach Ready=True; it shows Deployed=False: failed: Error: unknown flag: --x";
  expect(summary([failed("a", reason)]).reasons[0].text).toBe("Error: unknown flag: --x");
});

test("a cell tells advice from the contract, a partial run from a whole one, and an absent hand-over from a sound one", () => {
  expect(summary([failed("a", "no", { basis: "advice" })]).label).toBe("Failed only advice");
  expect(summary([attempt("a", HAND_OVER)])).toMatchObject({ partial: false, handOver: { label: "Hand-over works" } });
  expect(summary([attempt("a")]).handOver.label).toBe("Hand-over not tested");
  const features = { present: ["operator:repository"], promised: [], disclaimed: [], unavailable: [] };
  expect(summary([attempt("a"), attempt("b", { ...HAND_OVER, status: "skipped" })], { features })).toMatchObject({
    ...{ label: "Passed", partial: true },
    handOver: { label: "No hand-over", why: "It needs a CLI that creates Functions." },
  });
  expect(summary([failed("a", "The operator did not start: 7")]).reasons).toMatchObject([{ blame: "operator" }]);
  expect(summary([], { error: "interrupted" }).notes).toEqual(["The run did not finish: interrupted"]);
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
  expect(headingsOf(matrix(cells), "cli").map(({ label }) => label)).toEqual(["old/func", "new/func", "other"]);
});

test("names and reasons stay text in every format, and matrix.json fits its schema", async () => {
  const odd = '<img src=x> "|`[a](b)\u001b[2J\n::error::x';
  const table = matrix([cell([failed("a", odd)], odd, odd)]);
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

  const schema = z.fromJSONSchema(JSON.parse(await readFile(packagePath("schemas/matrix.schema.json"), "utf8")));
  const cells = [{ cli: odd, operator: odd, verdict: "failed", reportDir: "cells/a_x" }];
  expect(schema.parse(JSON.parse(json))).toEqual({ schemaVersion: 1, cells });
});
