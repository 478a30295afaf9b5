import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { attempt, failed, miss, record, withChecks } from "../../../test/support/sample-run.ts";
import { HAND_OVER } from "../../contract/features.ts";
import { packagePath } from "../../util/package-root.ts";
import { scratchDir } from "../../util/scratch-dir.ts";
import { judge } from "../../verdict/judge.ts";
import { writeMatrix } from "./store.ts";
import { exitCodeOfMatrix, headingsOf, summarize } from "./summary.ts";
import { formatMatrix } from "./terminal.ts";

const summary = (attempts, fields) => summarize(judge(record(attempts, fields)));
const cell = (attempts, cli = "a", operator = "x") => ({
  cli,
  operator,
  reportDir: "cells/a_x",
  results: judge(record(attempts)),
});
const matrix = (cells) => ({ cells, startedAt: "2030-01-02T03:04:05.000Z", durationMs: 1 });

test("the reasons start with the hand-over, end with advice, and say whose fault each is", () => {
  const { reasons, label, handOver } = summary([
    failed("advised", "one", { basis: "advice" }),
    withChecks("of-cli", miss("a", "two", { owner: "operatorCli" })),
    withChecks("leak", miss("a", "three", { owner: "operator", harm: "security" })),
    withChecks(HAND_OVER, miss("main", "four", { owner: "pair" })),
  ]);
  expect(reasons.map(({ id, blame }) => `${id} ${blame}`)).toEqual([
    `${HAND_OVER} either`,
    "leak operator",
    "of-cli CLI",
    "advised CLI",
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
  ["a miss after a good rebuild", miss("the format", "no"), "Hand-over works"],
  ["a subject that never started", miss("main", "no", { kind: "not-started" }), "Hand-over not tested"],
  ["a stand-in's refusal", miss("main", "no", { owner: "stand-in", kind: "error" }), "Hand-over not tested"],
])("%s is no failed hand-over", (_, outcome, label) => {
  expect(summary([withChecks(HAND_OVER, outcome)]).handOver.label).toBe(label);
});

test("a cell gives the error of the step that failed, without the chain that leads to it", () => {
  const outcome = miss("main", "It is not Ready.", { buildError: "Error: unknown flag: --x" });
  expect(summary([withChecks("a", outcome)]).reasons[0].text).toBe("Error: unknown flag: --x");
});

test("a cell tells advice from the contract, a partial run from a whole one, and an absent hand-over from a sound one", () => {
  expect(summary([failed("a", "no", { basis: "advice" })]).label).toBe("Failed only advice");
  expect(summary([attempt(HAND_OVER)])).toMatchObject({ partial: false, handOver: { label: "Hand-over works" } });
  expect(summary([attempt("a")]).handOver.label).toBe("Hand-over not tested");
  const features = { present: ["operator:repository"], promised: [], disclaimed: [], unavailable: [] };
  expect(summary([attempt("a"), attempt(HAND_OVER, { status: "skipped" })], { features })).toMatchObject({
    ...{ label: "Passed", partial: true },
    handOver: { label: "No hand-over", why: "It needs a CLI that creates Functions." },
  });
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
