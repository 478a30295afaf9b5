import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { checked, failed, record } from "../../test/support/sample-run.ts";
import { formatVerdict } from "../report/terminal.ts";
import { packagePath } from "../util/package-root.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { readBaseline, writeBaseline } from "./baseline.ts";
import { isKnownFailure, judge } from "./judge.ts";
import type { Attempt } from "./results.ts";

const released = (name: string) => readBaseline(packagePath("fixtures/reports-v1", name));

async function writtenFrom(...attempts: Attempt[]) {
  const file = join(await scratchDir(), "known.yaml");
  await writeBaseline(file, judge(record(attempts)));
  return await readBaseline(file);
}

const dead = (output: string) =>
  failed("secret-handover", `The operator did not start: it exited with 2.\n\n  ${output}`, { cause: output });

const HINT = "Run func --help for usage.";
const erring = (error: string, fields: Partial<Attempt> = {}) =>
  failed("cli-list-empty", `func list exited with 1: ${HINT}\n\n  $ func list -o json\n  ${error}\n  ${HINT}`, fields);

const NIL = "panic: runtime error: invalid memory address or nil pointer dereference";
function crashing(buildDir: string, panic = NIL) {
  const last = `\t${buildDir}/cmd/func/main.go:6 +0xf`;
  const stack = `  ${panic}\n\n  goroutine 1 [running]:\n  main.main()\n  ${last}`;
  return failed("deploy-env", `func deploy exited with 2: ${last}\nCause: ${panic}\n\n${stack}`);
}

test("a subject that does not start is neither recorded nor excused, and costs no entry", async () => {
  expect((await writtenFrom(dead("flag provided but not defined"))).scenarios).toEqual([]);
  const report = judge(record([dead(NIL)]), { baseline: await released("dead-operator-a.yaml") });
  expect(report.verdict).toBe("failed");
  expect(formatVerdict(report)).toContain("A baseline never excuses a subject that does not start.");

  const baseline = await writtenFrom(failed("secret-handover", "refused"));
  await writeBaseline(baseline.file, judge(record([dead(NIL)])));
  expect(await readBaseline(baseline.file)).toEqual(baseline);
});

test.each([true, false])("two errors above one usage line are two causes (given as a cause: %s)", async (given) => {
  const [a, b] = ["error: unknown flag: --output", "error: permission denied"].map((error) =>
    erring(error, given ? { cause: `${error}\n${HINT}` } : {}),
  );
  const baseline = await writtenFrom(a);
  expect(baseline.scenarios[0]?.signature).toMatch(/unknown flag: --output$/);
  expect([a, b].map((each) => judge(record([each]), { baseline }).verdict)).toEqual(["passed", "failed"]);
  expect([a, b].map((each) => isKnownFailure(each, [], baseline))).toEqual([true, false]);
});

test("a crash is the same in a program that was built elsewhere, and another crash is not", async () => {
  for (const baseline of [await writtenFrom(crashing("/home/ann/func")), await released("func-1.22.2.yaml")]) {
    expect(judge(record([crashing("/build/src")]), { baseline }).verdict).toBe("passed");
    expect(judge(record([crashing("/build/src", "panic: index out of range")]), { baseline }).verdict).toBe("failed");
  }
});

test("an assertion that abbreviates its values excuses only the values that were seen", async () => {
  const seeing = (seen: string) => failed("a", "expected [ Array(5) ] to deeply equal [ Array(5) ]", { seen });
  const baseline = await writtenFrom(seeing("[ 1, 2, 3, 4, 6 ]"));
  expect(judge(record([seeing("[ 1, 2, 3, 4, 6 ]")]), { baseline }).verdict).toBe("passed");
  expect(judge(record([seeing("[ 0, 0, 0, 0, 0 ]")]), { baseline }).verdict).toBe("failed");
});

test("rewording a reason keeps its entry, and another cause under the same words does not", async () => {
  const baseline = await writtenFrom(failed("a", "It was not ready.", { cause: "Ready=False NotDeployed" }));
  const verdict = (reason: string, cause: string) =>
    judge(record([failed("a", reason, { cause })]), { baseline }).verdict;
  expect(verdict("It never became ready.", "Ready=False NotDeployed")).toBe("passed");
  expect(verdict("It was not ready.", "Ready=False GitCloneFailed")).toBe("failed");
});

describe("a baseline of version 1", () => {
  const shows = (condition: string) => `Function hello did not reach Ready=True; it shows ${condition}`;
  const CLONE = shows("SourceReady=False, GitCloneFailed: status code: 401");
  const PROSE = "func list did not print JSON: no functions found in namespace '<name>'";
  const RUNTIME = "the runtime: expected '' to be 'node' // Object.is equality";
  const listing = (...signatures: string[]) => signatures.map((signature) => ({ id: "a", signature }));

  test.each([
    ["exited", "exited\nCause: panic: nil", "known"],
    ["Function doomed did not go away.", "Function doomed is still there.", "by id"],
    [CLONE, CLONE.replace("did not reach", "never got to"), "known"],
    [CLONE, shows("SourceReady=False, GitCloneFailed: no such host"), "new"],
    [CLONE, shows("SourceReady=False, AuthSecretNotFound: gone"), "new"],
    [CLONE, shows("Ready=False, SourceNotReady: see above"), "by id"],
    [PROSE, "The output is not JSON.\n\n  no functions found in namespace 'ns-x7k2p'", "known"],
    [PROSE, "func list exited with 1: error: permission denied", "new"],
    [RUNTIME, "the runtime: expected 'go' to be 'node' // Object.is equality", "new"],
    [RUNTIME, RUNTIME, "known"],
    [RUNTIME, "The listed runtime is empty.", "by id"],
    ["A credential appears in the operator's log.", "A credential appears in the status.", "new"],
    [CLONE, "The operator exited with 2.\n\n  panic: nil map", "new"],
    [CLONE, "The operator was cut off: it logged without end.", "new"],
    ["The operator exited with 2.", "The operator exited with 2.\n\n  panic: nil map", "known"],
    ["The operator did not start: it exited with 2.", "The Secret was refused.", "new"],
  ])("that lists %j takes %j for %s", (signature, reason, outcome) => {
    const baseline = { file: "my known.yaml", scenarios: listing(signature), invariants: [] };
    const report = judge(record([failed("a", reason, { cause: "data" })]), { baseline });
    const terminal = formatVerdict(report);
    expect(report.verdict).toBe(outcome === "new" ? "failed" : "passed");
    expect(terminal.includes("Matched by id alone")).toBe(outcome === "by id");
    expect(terminal.includes("--write-baseline 'my known.yaml'")).toBe(outcome !== "new");
  });

  test("whose signature was only a usage line stays green, and is strict once rewritten", async () => {
    const baseline = await released("err-cli-a.yaml");
    const cause = "error: unknown flag: --output";
    const report = judge(record([failed("cli-list-empty", `func list failed: ${cause}`, { cause })]), { baseline });
    expect(report.verdict).toBe("passed");
    const file = join(await scratchDir(), "new.yaml");
    await writeBaseline(file, report, baseline);
    const rewritten = await readBaseline(file);
    expect(rewritten.scenarios).toEqual([{ id: "cli-list-empty", signature: cause, signatureVersion: 2 }]);
    expect(judge(record([erring("error: permission denied")]), { baseline: rewritten }).verdict).toBe("failed");
  });

  test("excuses no second cause by id with an entry whose wording is still in use", () => {
    const baseline = { file: "f", scenarios: [], invariants: [{ id: "no-leak", signature: "in a log" }] };
    const { invariants } = judge(record([checked("a", "in a log"), checked("b", "in an image")]), { baseline });
    expect(invariants[0]?.violations.map(({ known }) => known)).toEqual([true, false]);
  });
});

test("an entry of version 1 is not stale where the scenario has been loosened since", async () => {
  const baseline = await writtenFrom(failed("cli-list-empty", "No."), failed("cli-create", "No."));
  const old = { ...baseline, scenarios: baseline.scenarios.map(({ signatureVersion: _, ...entry }) => entry) };
  const run = record([checked("cli-list-empty"), checked("cli-create")]);

  expect(judge(run, { baseline: old }).stale.map(({ id }) => id)).toEqual(["cli-create"]);
  expect(judge(run, { baseline }).stale).toHaveLength(2);
});
