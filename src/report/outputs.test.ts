import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
import {
  attempt,
  check,
  checked,
  failed,
  listing,
  miss,
  record,
  recordOf,
  START,
  withChecks,
} from "../../test/support/sample-run.ts";
import { writeAtomically } from "../util/files.ts";
import { packagePath } from "../util/package-root.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { jsonSchemas } from "../verdict/json-schemas.ts";
import { judge } from "../verdict/judge.ts";
import { annotationsOf, summaryOf } from "./github.ts";
import { renderHtml } from "./html.ts";
import { issueOf } from "./issue.ts";
import { renderJunit } from "./junit.ts";
import { readResults, writeReports } from "./store.ts";
import { formatVerdict } from "./terminal.ts";

const readJson = async (...parts: string[]) => JSON.parse(await readFile(join(...parts), "utf8"));

/** A run with `text` wherever a subject's words can land. */
function runSaying(text: string, credentials: string[] = []) {
  const subject = { name: text, version: text };
  const sides = { wanted: text, seen: text, step: text, buildError: text, location: text };
  const attempts = [
    attempt("a", {
      checks: [miss(text, text, sides), check("later", "blocked", text)],
      state: [{ title: text, text }],
      steps: [text],
      record: recordOf([{ time: START, source: "cli", summary: text, detail: text }]),
    }),
    attempt("b", { invariants: [{ id: "no-leak", violations: [{ place: text, failure: miss("", text).failure }] }] }),
    attempt("d", { invariants: [{ id: "no-leak", violations: [], unread: text }] }),
  ];
  return record([...attempts, attempt("c", { status: "skipped", reason: text })], {
    subjects: { cli: subject, operator: subject, operatorCli: subject },
    error: text,
    rerun: [text],
    credentials,
  });
}

const mixed = judge(
  record([
    attempt("fixed"),
    withChecks(
      "changed",
      miss("rebuild", "crashed\nat line 3", { wanted: "Ready=True", seen: "Ready=False", buildError: "push: 401" }),
      miss("data", "gone", { harm: "data-loss", owner: "operator", location: "a.test.ts:7" }),
      check("reply", "blocked", '"rebuild" did not pass'),
    ),
    withChecks("go", miss("main", "no Go buildpack", { owner: "stand-in", kind: "error" })),
    failed("known", "refused"),
    attempt("flaky"),
    failed("flaky", "late"),
    checked("leaky", "a log"),
    attempt("s1", { status: "skipped", reason: "needs kind" }),
    attempt("s2", { status: "skipped", reason: "needs kind" }),
  ]),
  listing(
    ["fixed", "changed", "known"].map((id) => ({
      id,
      check: id === "changed" ? "rebuild" : "main",
      signature: "refused",
      link: "https://example.com/1",
    })),
  ),
);

test("the published schemas are current; `make docs` rewrites them", async () => {
  for (const [name, schema] of Object.entries(jsonSchemas())) {
    expect(await readJson(packagePath("schemas", name))).toEqual(schema);
  }
});

test("what is written fits the published schema, and reads back whole", async () => {
  const dir = await scratchDir();
  await writeReports(mixed, dir);
  const schema = z.fromJSONSchema(await readJson(packagePath("schemas/report.schema.json")));
  const written = await readJson(dir, "report.json");
  expect(schema.safeParse(written).error).toBeUndefined();
  expect(schema.safeParse({ ...written, verdict: "fine" }).success).toBe(false);
  expect({ ...(await readResults(dir)), records: [] }).toEqual(mixed);
});

test("no file is replaced unless all can be written", async () => {
  const dir = await scratchDir();
  await writeAtomically({ [join(dir, "first")]: "old" });
  // The name fits, but that of its draft is too long.
  const both = { [join(dir, "first")]: "new", [join(dir, "n".repeat(250))]: "new" };
  await expect(writeAtomically(both)).rejects.toThrow(/cannot write .*nnn/);
  expect(await readFile(join(dir, "first"), "utf8")).toBe("old");
  expect(await readdir(dir)).toEqual(["first"]);
});

test("no output holds a credential, even one split by a colour code", async () => {
  const encoded = Buffer.from("me:sword/fish").toString("base64");
  const report = judge(runSaying(`sword/fish sword%2Ffish ${encoded} sword\u001b[1m/fish`, ["sword/fish"]));
  const dir = await scratchDir();
  await writeReports(report, dir);
  const files = await Promise.all(
    ["report.json", "report.html", "junit.xml", "records/a.jsonl"].map((name) => readFile(join(dir, name), "utf8")),
  );
  for (const output of [
    ...files,
    formatVerdict(report),
    summaryOf(report),
    issueOf(report, "a"),
    annotationsOf(report).join(),
  ]) {
    expect(output).toContain("[redacted] [redacted] [redacted] [redacted]");
    expect(output).not.toMatch(new RegExp(`sword|${encoded}`));
  }
});

test("the terminal explains each problem and ends with the counts", () => {
  expect(formatVerdict(mixed)).toMatchInlineSnapshot(`
    "── 5 defects: 4 new, 1 known. The baseline excuses 1.
      security      operator  new-79955c13  no-leak "a log": The password is in a log.
      data-loss     operator  new-8141b504  changed "data": gone
      wrong-result  CLI       new-e96c42c0  changed "rebuild": crashed
      wrong-result  CLI       new-d57b5133  flaky "main": late

    ── Breaks the contract

    VIOLATED no-leak: No credential leaks
      In a log (harm: security; owner: the operator)
      │ The password is in a log.
      │ Seen in leaky.
      Promise: expected
      Run again: func-conformance run --cli 'my bin/func' --scenario leaky

    FAILED changed: changed holds
      Check "data" (harm: data-loss; owner: the operator)
      │ gone
      At: a.test.ts:7
      Check "rebuild" (harm: wrong-result; owner: the CLI)
      │ crashed
      │ at line 3
      │
      │ The build failed with:
      │   push: 401
      │ Wanted  Ready=True
      │ Seen    Ready=False
      Blocked ("rebuild" did not pass): "reply"
      The baseline lists another cause for "rebuild": refused
      Promise: expected: A sample
      Run again: func-conformance run --cli 'my bin/func' --scenario changed

    FLAKY flaky: flaky holds
      Check "main" (harm: wrong-result; owner: the CLI)
      │ late
      Flaky: failed 1 of 2 attempts.
      Promise: expected: A sample
      Run again: func-conformance run --cli 'my bin/func' --scenario flaky --repeat 2

    ── Stale baseline entries

    STALE fixed: fixed holds
      The baseline lists the check "main" as a known failure, and it now passes. Remove its entry.

    ── Errors of a stand-in, the machine or the harness

    ERROR go: go holds
      Check "main" (could not be made; owner: the platform or its stand-in)
      │ no Go buildpack
      Run again: func-conformance run --cli 'my bin/func' --scenario go

    Known failures
      known "main": refused (https://example.com/1)

    Skipped
      needs kind (2): s1, s2

    CLI             func-ref v1.0.0
    Operator        func-ref-operator v1.0.0
    Operator's CLI  func-ref v1.0.0
    Environment     embedded (kubernetes v1.34.1)
    Stood in for    Tekton Pipelines
    Baseline        known.yaml

    Failed. 2 scenarios failed, 1 invariant was violated, and 1 baseline entry is stale. Beside that, a stand-in, the machine or the harness failed in 1 scenario. The run is partial: 2 scenarios were skipped.
    Checks: 3 passed, 3 failed, 1 blocked, 2 skipped, 1 known, 1 in error
    2 passed, 2 failed, 2 skipped, 1 known failure, 1 error"
  `);
  expect(formatVerdict(mixed, { colour: true })).toContain("\u001b[31mFailed.");
});

test("a subject that does not start is reported once, however many scenarios it fails", () => {
  const down = miss("main", "The operator did not start.\nbad flag", { owner: "operator", kind: "not-started" });
  const report = judge(record([..."abcdefgh"].map((id) => withChecks(id, down))));
  expect(formatVerdict(report).match(/bad flag.*\n.*/g)).toEqual([expect.stringContaining("Run again")]);
  expect(formatVerdict(report)).toContain("The same in: b, c, d, e, f, g, h\n");
  expect(annotationsOf(report)).toHaveLength(1);
});

test("every format has each failed check with its harm, its owner and its whole cause, and the blocked ones", async () => {
  for (const text of [
    await renderHtml(mixed),
    renderJunit(mixed),
    summaryOf(mixed),
    annotationsOf(mixed).join(),
    issueOf(mixed, "changed"),
  ]) {
    expect(text).toMatch(/harm: data-loss; owner: the operator.*gone.*owner: the CLI.*at line 3.*push: 401.*reply/s);
  }
});

test("JUnit counts stale entries and violations as failures, and a known failure as no pass", () => {
  const xml = renderJunit(mixed);
  expect(xml).toContain('<testsuites name="func-conformance" tests="9" failures="4" errors="1" skipped="3"');
  expect(xml).toContain('<skipped message="Known failure: refused">');
  expect(renderJunit(judge(record([], { error: "etcd died" })))).toContain('<error message="etcd died">');
});

test("any text leaves the terminal, the XML and the annotations with their own structure", () => {
  const nasty = fc.constantFrom(
    "<a>",
    "]]>",
    "&",
    '"',
    "\n::error::x",
    "##[error]x",
    "\n  ::other::",
    "\r",
    "%0A",
    "\0",
    "\u001b[2J",
    "\ud800",
    "\uffff",
  );
  const tagsOf = (xml: string) => xml.match(/<\/?\w+|[<>"]/g);
  const tags = tagsOf(renderJunit(judge(runSaying("x"))));
  fc.assert(
    fc.property(fc.array(fc.oneof(nasty, fc.string({ unit: "binary" }))), (parts) => {
      const report = judge(runSaying(`x${parts.join("")}`));
      const xml = renderJunit(report);
      expect(tagsOf(xml)).toEqual(tags);
      expect(xml).toMatch(/^[\t\n -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]*$/u);
      expect(xml).not.toMatch(/&(?!amp;|lt;|gt;|quot;|#39;)/);
      expect(formatVerdict(report)).not.toMatch(/(?![\t\n])\p{Cc}|^\s*::|##\[|::error::/mu);
      for (const line of annotationsOf(report)) expect(line).toMatch(/^::error title=[^:,]+::[^\r\n]*$/);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("an annotation is an error only if it gates", () => {
  const report = judge(record([failed("a", "100%\nwrong"), failed("b", "no", { level: "should" })]), { level: "must" });
  expect(annotationsOf(report)).toEqual([
    expect.stringMatching(
      /^::error title=a \(failed; expected; wrong-result\)::Check .*%0A100%25%0Awrong%0A%0ARun again: /,
    ),
    expect.stringMatching(
      /^::warning title=b \(failed; expected; wrong-result\)::Check .*%0Ano%0A%0AIts level is should/,
    ),
  ]);
});

test("the job summary keeps a subject's text inside code, and stays within GitHub's limit", () => {
  const summary = summaryOf(judge(runSaying("``` <img src=x> @team")));
  expect(summary).toContain("- CLI: ```` ``` <img src=x> @team ``` <img src=x> @team ````\n");
  expect(summary.replace(/^````\w+\n.*?\n````$/gms, "").replace(/```` .* ````/g, "")).not.toContain("<img");

  const many = Array.from({ length: 40 }, (_, n) => {
    const text = n + "€".repeat(16_000);
    return failed(`s${n}`, text, { state: [{ title: "t", text }], steps: [text], source: text, location: text });
  });
  const long = summaryOf(judge(record(many)));
  expect(long).toContain("20 more are in report.html.");
  expect(Buffer.byteLength(long)).toBeLessThan(2 ** 20);
});
